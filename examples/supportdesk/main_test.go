package main

func Example() {
	main()
	// Output:
	// identify: What is your code?
	// refunding 100
	// serve: I have refunded 100, which is the most that I can.
}
