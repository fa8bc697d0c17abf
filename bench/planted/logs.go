package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"sort"
	"syscall"
	"unsafe"
)

const processClock, threadClock = 2, 3

func cpuSeconds(clock uintptr) float64 {
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&now)), 0)
	return float64(now.Nano()) / 1e9
}

type entry struct {
	Path   string
	Status int
}

func countOrders(entries []entry) (orders int) {
	for _, each := range entries {
		if regexp.MustCompile(`^/(orders|carts)/[0-9]+(/items)?$`).MatchString(each.Path) { // planted
			orders++
		}
	}
	return orders
}

func main() {
	runtime.LockOSThread()
	planted, orders := 0.0, 0
	for batch := 0; batch < 150; batch++ {
		entries := make([]entry, 4000)
		for i := range entries {
			entries[i] = entry{fmt.Sprintf("/orders/%d", i*7919%5000), 200 + i%3}
		}
		text, _ := json.Marshal(entries)
		json.Unmarshal(text, &entries)
		sort.Slice(entries, func(a, b int) bool { return entries[a].Path < entries[b].Path })
		start := cpuSeconds(threadClock)
		orders += countOrders(entries[:700])
		planted += cpuSeconds(threadClock) - start
	}
	fmt.Println(orders)
	fmt.Println(planted, cpuSeconds(processClock))
}
