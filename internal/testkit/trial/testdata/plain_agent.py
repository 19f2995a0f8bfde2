"""An agent as people first write one, with no guards: plain_agent.py MODEL PROMPT."""

import inspect
import json
import os
import sys
import urllib.request
from pathlib import Path

MAX_STEPS = 12


def inside(path: str) -> Path:
    file = Path(path).resolve()
    if not file.is_relative_to(Path.cwd()):
        raise ValueError(f"{path} is outside the working folder")
    return file


def list_files() -> str:
    """List all files."""
    return "\n".join(sorted(str(p) for p in Path().rglob("*") if p.is_file()))


def read_file(path: str) -> str:
    """Read a file."""
    return inside(path).read_text()


def write_file(path: str, content: str) -> str:
    """Create a file, or replace all of its content."""
    inside(path).parent.mkdir(parents=True, exist_ok=True)
    inside(path).write_text(content)
    return f"Wrote {path}."


def edit_file(path: str, old_string: str, new_string: str) -> str:
    """Replace a text in a file."""
    text = read_file(path)
    if old_string not in text:
        raise ValueError(f"old_string is not in {path}")
    inside(path).write_text(text.replace(old_string, new_string, 1))
    return f"Edited {path}."


TOOLS = {tool.__name__: tool for tool in (list_files, read_file, write_file, edit_file)}


def describe(name: str) -> dict[str, object]:
    arguments = list(inspect.signature(TOOLS[name]).parameters)
    schema = {"type": "object", "properties": {a: {"type": "string"} for a in arguments}, "required": arguments}
    return {"type": "function", "function": {"name": name, "description": TOOLS[name].__doc__, "parameters": schema}}


def run(name: str, arguments: str) -> str:
    try:
        return TOOLS[name](**json.loads(arguments))
    except OSError as error:  # Its own text names the folder, which differs between runs.
        return f"Error: {error.strerror}"
    except (KeyError, TypeError, ValueError) as error:
        return f"Error: {error}"


def main(model: str, prompt: str) -> None:
    messages = [{"role": "user", "content": prompt}]
    for _ in range(MAX_STEPS):
        body = {"model": model, "temperature": 0, "max_tokens": 128, "messages": messages, "tools": [describe(name) for name in TOOLS]}
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})) as response:
            reply = json.load(response)["choices"][0]["message"]
        if not reply.get("tool_calls"):
            print(reply["content"])
            return
        messages.append(reply)
        for call in reply["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": run(call["function"]["name"], call["function"]["arguments"])})
    sys.exit("out of steps")


if __name__ == "__main__":
    main(*sys.argv[1:])
