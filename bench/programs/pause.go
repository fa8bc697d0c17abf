// As pause.c: reads the clock under 60 frames for some seconds, and prints the median gap in microseconds and the
// percentage of its time that the gaps took.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"sort"
	"strconv"
	"time"
)

//go:noinline
func descend(depth int, length time.Duration, gaps *[]time.Duration) byte {
	var frame [160]byte
	if depth > 0 {
		frame[depth] = descend(depth-1, length, gaps)
		return frame[depth/2]
	}
	start := time.Now()
	for before := time.Since(start); before < length; {
		now := time.Since(start)
		if now-before > time.Microsecond && now-before < time.Millisecond {
			*gaps = append(*gaps, now-before)
		}
		before = now
	}
	return 0
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	if len(os.Args) > 2 {
		pprof.StartCPUProfile(io.Discard)
	}
	length := time.Duration(seconds * float64(time.Second))
	gaps := make([]time.Duration, 1, 1<<20)
	pprof.Do(context.Background(), pprof.Labels("phase", "pause"), func(context.Context) { descend(60, length, &gaps) })
	sort.Slice(gaps, func(i, j int) bool { return gaps[i] < gaps[j] })
	var lost time.Duration
	for _, gap := range gaps {
		lost += gap
	}
	fmt.Println(float64(gaps[len(gaps)/2])/1000, 100*float64(lost)/float64(length))
}
