// Each thread reaches one of the stacks in stacks.txt, and stays there. Then the program says "ready".
package main

/*
void call_go(int depth);
void start_thread(void);
void fault(void), lose_way(void);
void arrive(void);
int arrived(void);
*/
import "C"

import (
	"runtime"

	"example.com/steady/lib"
)

//go:noinline
func plain() {
	C.arrive()
	lib.Inlined()
}

//go:noinline
func moveStack(depth int) byte {
	var frame [1000]byte
	if depth > 0 {
		frame[depth] = moveStack(depth - 1)
	}
	return frame[depth/2]
}

//export calledByC
func calledByC(depth C.int) {
	moveStack(100)
	if depth == 0 {
		plain()
	}
	C.call_go(depth - 1)
}

//go:noinline
func nested() {
	C.call_go(1)
}

//go:noinline
func faultInC() {
	C.fault()
}

//go:noinline
func faultInGo(pointer *int) int {
	defer plain()
	pointer = nil
	return *pointer
}

//go:noinline
func loseWay() {
	C.lose_way()
}

func main() {
	runtime.GOMAXPROCS(8)
	go plain()
	go nested()
	go faultInC()
	go faultInGo(nil)
	go loseWay()
	C.start_thread()
	for C.arrived() < 6 {
		runtime.Gosched()
	}
	println("ready")
	<-make(chan int)
}
