"""An agent with one tool, on a public library: agent.py LIBRARY API [stream] [chain].

It takes its server from the environment, and prints its answer.
"""

import asyncio
import json
import sys

library, api, *flags = sys.argv[1:]
stream, chain = "stream" in flags, "chain" in flags
MODEL, PROMPT = "mock", "Do the job."
PARAMETERS = {"type": "object", "properties": {"command": {"type": "string"}}}


def shell(command: str) -> str:
    """Stand in for a shell."""
    return f"output of {command}"


def streamed(open_stream, final: str, request: dict):
    """Return a stream's final reply. The SDKs do not retry a stream that has begun."""
    while True:
        try:
            with open_stream(**request) as events:
                return getattr(events, final)()
        except Exception as error:
            if "send the request again" not in str(error):
                raise


def plain_chat() -> str:
    from openai import AzureOpenAI, OpenAI

    client = AzureOpenAI(api_version="2025-04-01-preview") if api == "azure" else OpenAI()
    completions = client.chat.completions
    messages = [{"role": "user", "content": PROMPT}]
    request = {"model": MODEL, "messages": messages, "tools": [{"type": "function", "function": {"name": "shell", "parameters": PARAMETERS}}]}
    while True:
        if stream:
            completion = streamed(completions.stream, "get_final_completion", request)
        else:
            completion = completions.create(**request)
        reply = completion.choices[0].message
        messages.append(reply)
        for call in reply.tool_calls or []:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": shell(**json.loads(call.function.arguments))})
        if not reply.tool_calls:
            return reply.content


def plain_responses() -> str:
    from openai import OpenAI

    responses = OpenAI().responses
    request = {"model": MODEL, "input": [{"role": "user", "content": PROMPT}], "tools": [{"type": "function", "name": "shell", "parameters": PARAMETERS}]}
    while True:
        if stream:
            reply = streamed(responses.stream, "get_final_response", request)
        else:
            reply = responses.create(**request)
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            return reply.output_text
        if chain:
            request.update(previous_response_id=reply.id, input=[])
        else:
            request["input"] += reply.output
        for call in calls:
            request["input"].append({"type": "function_call_output", "call_id": call.call_id, "output": shell(**json.loads(call.arguments))})


def plain_messages() -> str:
    from anthropic import Anthropic

    endpoint = Anthropic().messages
    messages = [{"role": "user", "content": PROMPT}]
    request = {"model": MODEL, "max_tokens": 500, "messages": messages, "tools": [{"name": "shell", "input_schema": PARAMETERS}]}
    while True:
        if stream:
            reply = streamed(endpoint.stream, "get_final_message", request)
        else:
            reply = endpoint.create(**request)
        results = [{"type": "tool_result", "tool_use_id": b.id, "content": shell(**b.input)} for b in reply.content if b.type == "tool_use"]
        if not results:
            return "".join(b.text for b in reply.content if b.type == "text")
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": results})


def plain_gemini() -> str:
    from google import genai

    # The SDK runs the tool and keeps the history itself.
    client = genai.Client()
    config = genai.types.GenerateContentConfig(tools=[shell], automatic_function_calling={"maximum_remote_calls": 30})
    chat = client.chats.create(model=MODEL, config=config)
    if stream:
        return "".join(chunk.text or "" for chunk in chat.send_message_stream(PROMPT))
    return chat.send_message(PROMPT).text


def plain_ollama() -> str:
    import ollama

    messages = [{"role": "user", "content": PROMPT}]
    while True:
        reply = ollama.chat(MODEL, messages, tools=[shell], stream=stream)
        pieces = [chunk.message for chunk in reply] if stream else [reply.message]
        text = "".join(piece.content or "" for piece in pieces)
        calls = [call for piece in pieces for call in piece.tool_calls or []]
        if not calls:
            return text
        messages.append({"role": "assistant", "content": text, "tool_calls": calls})
        for call in calls:
            messages.append({"role": "tool", "tool_name": call.function.name, "content": shell(**call.function.arguments)})


async def openai_agents() -> str:
    from agents import Agent, Runner, function_tool, set_default_openai_api

    set_default_openai_api({"chat": "chat_completions"}.get(api, api))
    agent = Agent(name="worker", model=MODEL, tools=[function_tool(shell)])
    if stream:
        run = Runner.run_streamed(agent, PROMPT, auto_previous_response_id=chain)
        _ = [event async for event in run.stream_events()]
    else:
        run = await Runner.run(agent, PROMPT, auto_previous_response_id=chain)
    return run.final_output


async def pydantic_ai() -> str:
    from pydantic_ai import Agent

    async def watch(_, events) -> None:
        _ = [event async for event in events]

    provider = "anthropic" if api == "messages" else f"openai-{api}"
    run = await Agent(f"{provider}:{MODEL}", tools=[shell]).run(PROMPT, event_stream_handler=watch if stream else None)
    return run.output


def langchain() -> str:
    from langchain.agents import create_agent
    from langchain.chat_models import init_chat_model

    if api == "messages":
        model = init_chat_model(f"anthropic:{MODEL}", streaming=stream, max_tokens=500)
    else:
        model = init_chat_model(f"openai:{MODEL}", streaming=stream, use_responses_api=api == "responses")
    state = create_agent(model, [shell]).invoke({"messages": [{"role": "user", "content": PROMPT}]})
    return state["messages"][-1].text


if library == "sdk":
    plain = {"responses": plain_responses, "messages": plain_messages, "gemini": plain_gemini, "ollama": plain_ollama}
    print(plain.get(api, plain_chat)())
elif library == "langchain":
    print(langchain())
else:
    print(asyncio.run({"openai-agents": openai_agents, "pydantic-ai": pydantic_ai}[library]()))
