package lib

import "example.org/dep"

func Inlined() {
	dep.Spin() // the call into a dependency
}
