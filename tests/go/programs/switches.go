// Each phase spends its time on another stack than its goroutine's. It has no C, so Go makes its threads.
package main

import (
	"runtime"
	"sync"
	"syscall"
	"time"
)

var sink []byte

func allocate() {
	for i := 0; i < 3000; i++ {
		sink = make([]byte, 40000)
	}
}

func readClock() {
	for i := 0; i < 200000; i++ {
		time.Now()
	}
}

// With the signal that Go preempts goroutines by.
func interruptItself() {
	runtime.LockOSThread()
	for i, process, thread := 0, syscall.Getpid(), syscall.Gettid(); i < 3000; i++ {
		syscall.Tgkill(process, thread, syscall.SIGURG)
	}
	runtime.UnlockOSThread()
}

//go:noinline
func descend(depth int) int {
	var frame [100]int
	if depth > 0 {
		frame[depth%100] = descend(depth - 1)
	}
	return frame[depth%7]
}

func grow(done *sync.WaitGroup) {
	descend(100)
	done.Done()
}

func growMany() {
	for i := 0; i < 300; i++ {
		var done sync.WaitGroup
		done.Add(1)
		go grow(&done)
		done.Wait()
	}
}

func main() {
	println("ready")
	for {
		allocate()
		readClock()
		interruptItself()
		growMany()
	}
}
