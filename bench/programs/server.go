// An HTTP server on loopback that prints its address, or with an address as its argument a client that keeps it busy.
package main

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime/pprof"
	"sort"
	"strings"
	"sync"
)

type order struct {
	ID    int
	Name  string
	Items []string
}

func orders(count int) (all []order) {
	for i := 0; i < count; i++ {
		all = append(all, order{i * 7919 % 1000, fmt.Sprint("order ", i), strings.Fields("a b c d")})
	}
	sort.Slice(all, func(i, j int) bool { return all[i].ID < all[j].ID })
	return all
}

var packers = sync.Pool{New: func() interface{} { return gzip.NewWriter(nil) }}

func list(out http.ResponseWriter, _ *http.Request) { json.NewEncoder(out).Encode(orders(50)) }

func export(out http.ResponseWriter, request *http.Request) {
	pprof.Do(request.Context(), pprof.Labels("path", request.URL.Path), func(context.Context) {
		packer := packers.Get().(*gzip.Writer)
		packer.Reset(out)
		json.NewEncoder(packer).Encode(orders(100))
		packer.Close()
		packers.Put(packer)
	})
}

func load(address string) {
	client := http.Client{Transport: &http.Transport{}}
	for i := 0; ; i++ {
		response, err := client.Get("http://" + address + []string{"/list", "/list", "/export/42"}[i%3])
		if err != nil {
			os.Exit(1)
		}
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

func main() {
	if len(os.Args) > 1 {
		for i := 0; i < 7; i++ {
			go load(os.Args[1])
		}
		load(os.Args[1])
	}
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	fmt.Println(listener.Addr())
	http.HandleFunc("/list", list)
	http.HandleFunc("/export/", export)
	http.Serve(listener, nil)
}
