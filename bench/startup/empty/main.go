// Empty does nothing. Its time is the least that any Go program can take.
package main

func main() {}
