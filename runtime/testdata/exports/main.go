//go:build wasip1

// Command exports has a function for the host to call, besides its main.
package main

//go:wasmexport greet
func greet() { println("greet") }

func main() { println("main") }
