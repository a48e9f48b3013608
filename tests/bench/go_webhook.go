// A lean Go webhook, for the benchmark only. For the benchmark's pod it gives the same patch as shardwarden.
// It decodes only the fields that it needs, checks no settings, and has no limits or metrics.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
)

type review struct {
	Request struct {
		UID    string `json:"uid"`
		Object pod    `json:"object"`
	} `json:"request"`
}

type pod struct {
	Metadata struct {
		Name        string            `json:"name"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Containers []struct{} `json:"containers"`
	} `json:"spec"`
}

type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

type answer struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Response   response `json:"response"`
}

type response struct {
	UID       string `json:"uid"`
	Allowed   bool   `json:"allowed"`
	PatchType string `json:"patchType"`
	Patch     []byte `json:"patch"`
}

const (
	required  = "/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "/spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution"
	zoneEnv   = `{"name":"INSTANCE_AVAILABILITY_ZONE","valueFrom":{"fieldRef":{"apiVersion":"v1",` +
		`"fieldPath":"metadata.annotations['shardwarden.io/zone']"}}}`
)

func patch(p *pod) []byte {
	cluster := strconv.Quote(p.Metadata.Annotations["shardwarden.io/cluster"])
	replicas, _ := strconv.Atoi(p.Metadata.Annotations["shardwarden.io/replicas-per-shard"])
	ordinal, _ := strconv.Atoi(p.Metadata.Name[strings.LastIndexByte(p.Metadata.Name, '-')+1:])
	shard := strconv.Quote(strconv.Itoa(ordinal / (replicas + 1)))
	term := `{"labelSelector":{"matchLabels":{"shardwarden.io/cluster":` + cluster +
		`,"valkey.io/shard-index":` + shard + `}},"topologyKey":`

	operations := make([]operation, 0, 16)
	add := func(path, value string) { operations = append(operations, operation{"add", path, []byte(value)}) }
	add("/metadata/labels/shardwarden.io~1cluster", cluster)
	add("/metadata/labels/valkey.io~1shard-index", shard)
	add("/metadata/labels/valkey.io~1node-index", strconv.Quote(strconv.Itoa(ordinal%(replicas+1))))
	add("/spec/affinity", "{}")
	add("/spec/affinity/podAntiAffinity", "{}")
	add(required, "[]")
	add(required+"/-", term+`"kubernetes.io/hostname"}`)
	add(preferred, "[]")
	add(preferred+"/-", `{"weight":100,"podAffinityTerm":`+term+`"topology.kubernetes.io/zone"}}`)
	for i := range p.Spec.Containers {
		add("/spec/containers/"+strconv.Itoa(i)+"/env/0", zoneEnv)
	}
	text, _ := json.Marshal(operations)
	return text
}

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func mutate(writer http.ResponseWriter, request *http.Request) {
	body := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(body)
	body.Reset()
	var in review
	if _, err := body.ReadFrom(request.Body); err != nil || json.Unmarshal(body.Bytes(), &in) != nil {
		http.Error(writer, "not a review", http.StatusBadRequest)
		return
	}
	text, _ := json.Marshal(answer{"admission.k8s.io/v1", "AdmissionReview",
		response{in.Request.UID, true, "JSONPatch", patch(&in.Request.Object)}})
	writer.Header().Set("Content-Type", "application/json")
	writer.Header().Set("Content-Length", strconv.Itoa(len(text)))
	writer.Write(text)
}

// Takes a certificate and a key, and prints its port.
func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	log.Fatal(http.ServeTLS(listener, http.HandlerFunc(mutate), os.Args[1], os.Args[2]))
}
