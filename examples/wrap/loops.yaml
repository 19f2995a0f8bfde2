# This model reads a file that is not there. A script's last turn repeats for ever.
- calls: [{name: read_hello, args: {}}]
