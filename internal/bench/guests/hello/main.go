// Hello is the least that a job in Go can do: start, print a line and exit.
package main

import "fmt"

func main() { fmt.Println("hello") }
