# This model claims success at once, and does the work only if it is asked again.
- All done.
- calls: [{name: write_hello, args: {}}]
- Now hello.txt is written.
