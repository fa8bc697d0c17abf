package main

func mix(x int) int {
	for i := 0; i < 100000; i++ {
		x = (x*31 + i) % 65521 // hot
	}
	return x
}

func main() {
	println("started")
	for x := 1; x >= 0; {
		x = mix(x)
	}
}
