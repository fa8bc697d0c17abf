// One goroutine waits in a system call, and the other threads for work.
package main

import "syscall"

//go:noinline
func read(pipe int) {
	println("ready")
	for {
		syscall.Read(pipe, make([]byte, 1))
	}
}

func main() {
	var pipe [2]int
	syscall.Pipe(pipe[:])
	go read(pipe[0])
	select {}
}
