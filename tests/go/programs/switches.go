// Each phase spends its time on another stack than its goroutine's.
package main

import (
	"sync"
	"time"
)

var sink []byte

func allocate() {
	for i := 0; i < 3000; i++ {
		sink = make([]byte, 40000)
	}
}

func readClock() {
	for i := 0; i < 300000; i++ {
		time.Now()
	}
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

func main() {
	for round := 0; round < 12; round++ {
		allocate()
		readClock()
		for i := 0; i < 300; i++ {
			var done sync.WaitGroup
			done.Add(1)
			go grow(&done)
			done.Wait()
		}
	}
}
