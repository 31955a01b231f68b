package hostapi

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime"
)

// ExtismModule is the name that Extism plugins import from.
const ExtismModule = "extism:host/env"

// maxReason is how many bytes of a plugin's error become the run's reason.
const maxReason = 500

// extism is what one run has done with Extism's imports. These have no results for errors,
// so whatever goes wrong fails the run.
type extism struct {
	blocks
	host *Host

	input, output region
	hasInput      bool
	// The output's bytes outlive their block, which some kits free once they have set it.
	outBytes []byte
	outBlock *extent // nil once it is freed
	outCost  int64   // what the budget is charged for a block that only the output still holds

	errorAt uint64
	reason  string

	status  int               // of the last response
	headers map[string]string // of the last response
}

type region struct{ address, size uint64 }

// Finish completes a run that has returned r. For an Extism plugin it writes the output to
// [Host.Output], and makes an error that the plugin set the reason of a failed run, even if it
// returned 0. Any other result passes through.
func (h *Host) Finish(r runtime.Result) runtime.Result {
	x := h.extism
	if x == nil {
		return r
	}
	h.extism = nil
	var err error
	if h.Output != nil {
		for piece := range slices.Chunk(x.outBytes, maxPiece) {
			if _, err = h.Output.Write(piece); err != nil {
				err = fmt.Errorf("write the plugin's output: %w", err)
				break
			}
		}
	}
	if x.reason != "" {
		err = errors.New(x.reason)
	}
	switch {
	case err == nil:
	case r.Status == runtime.OK:
		r.Status, r.ExitCode, r.Err = runtime.Failed, 1, err
	case r.Status == runtime.Failed && r.Trapped:
		r.Err = fmt.Errorf("%w: %w", err, r.Err)
	case r.Status == runtime.Failed:
		r.Err = err
	}
	return r
}

func extismFunctions() []runtime.Function {
	var functions []runtime.Function
	// The body finds its parameters on s, and leaves its result in s[0].
	add := func(name string, params, results types, body func(x *extism, s []uint64)) {
		functions = append(functions, runtime.Function{
			Module: ExtismModule, Name: name, Params: params, Results: results,
			Call: func(ctx context.Context, g *runtime.Guest, stack []uint64) {
				h := hostOf(ctx)
				if h.extism == nil || h.extism.guest != g {
					h.extism = &extism{blocks: blocks{guest: g}, host: h}
				}
				body(h.extism, stack)
			},
		})
	}
	one, two, small, order := types{i64}, types{i64, i64}, types{i32}, binary.LittleEndian
	length := func(x *extism, s []uint64) { s[0] = uint64(len(x.block(s[0]))) }

	add("alloc", one, one, func(x *extism, s []uint64) { s[0] = x.alloc(s[0]) })
	add("free", one, nil, func(x *extism, s []uint64) { x.release(s[0]) })
	add("length", one, one, length)
	add("length_unsafe", one, one, length)
	add("load_u8", one, small, func(x *extism, s []uint64) { s[0] = uint64(x.at(s[0], 1)[0]) })
	add("load_u64", one, one, func(x *extism, s []uint64) { s[0] = order.Uint64(x.at(s[0], 8)) })
	add("store_u8", types{i64, i32}, nil, func(x *extism, s []uint64) { x.at(s[0], 1)[0] = byte(s[1]) })
	add("store_u64", two, nil, func(x *extism, s []uint64) { order.PutUint64(x.at(s[0], 8), s[1]) })
	add("memory_bytes", nil, one, func(x *extism, s []uint64) { s[0] = x.bytes })
	add("reset", nil, nil, func(x *extism, _ []uint64) { x.reset() })

	add("input_length", nil, one, func(x *extism, s []uint64) { s[0] = x.in().size })
	add("input_offset", nil, one, func(x *extism, s []uint64) { s[0] = x.in().address })
	add("input_load_u8", one, small, func(x *extism, s []uint64) { s[0] = uint64(x.at(x.in().address+s[0], 1)[0]) })
	add("input_load_u64", one, one, func(x *extism, s []uint64) { s[0] = order.Uint64(x.at(x.in().address+s[0], 8)) })
	add("input_set", two, nil, func(x *extism, s []uint64) { x.input, x.hasInput = region{s[0], s[1]}, true })
	add("output_length", nil, one, func(x *extism, s []uint64) { s[0] = x.output.size })
	add("output_offset", nil, one, func(x *extism, s []uint64) { s[0] = x.output.address })
	add("output_set", two, nil, func(x *extism, s []uint64) { x.setOutput(region{s[0], s[1]}) })
	add("error_get", nil, one, func(x *extism, s []uint64) { s[0] = x.errorAt })
	add("error_set", one, nil, func(x *extism, s []uint64) { x.setError(s[0]) })

	add("config_get", one, one, func(x *extism, s []uint64) { s[0] = x.configGet(s[0]) })
	add("var_get", one, one, func(x *extism, s []uint64) { s[0] = x.varGet(s[0]) })
	add("var_set", two, nil, func(x *extism, s []uint64) { x.varSet(s[0], s[1]) })
	add("http_request", two, one, func(x *extism, s []uint64) { s[0] = x.httpRequest(s[0], s[1]) })
	add("http_status_code", nil, small, func(x *extism, s []uint64) { s[0] = uint64(x.status) })
	add("http_headers", nil, one, func(x *extism, s []uint64) { s[0] = x.httpHeaders() })

	// 1 is debug, the lowest level that wasched has, so kits leave out their traces.
	add("get_log_level", nil, small, func(_ *extism, s []uint64) { s[0] = 1 })
	for name, level := range map[string]slog.Level{
		"log_trace": slog.LevelDebug, "log_debug": slog.LevelDebug, "log_info": slog.LevelInfo,
		"log_warn": slog.LevelWarn, "log_error": slog.LevelError,
	} {
		add(name, one, nil, func(x *extism, s []uint64) {
			x.call().log(level, x.block(s[0]))
			x.release(s[0])
		})
	}
	return functions
}

func (x *extism) call() call { return call{host: x.host, guest: x.guest} }

func (x *extism) must(what string, err error) {
	if err != nil {
		x.guest.Fail(fmt.Errorf("%s: %w", what, err))
	}
}

// release frees a block. As in Extism, the host does that to the blocks that it is passed,
// except by config_get, output_set and error_set.
func (x *extism) release(address uint64) {
	if address == x.input.address {
		x.input.size = 0
	}
	x.free(address)
	x.chargeOutput()
}

// chargeOutput keeps the output in the budget once its block is freed.
func (x *extism) chargeOutput() {
	if e := x.outBlock; e != nil && !e.inUse {
		x.reserve(uint64(len(e.data)))
		x.outBlock, x.outCost = nil, int64(len(e.data))
	}
}

func (x *extism) reset() {
	for _, e := range x.extents {
		x.free(e.start)
		x.guest.Check()
	}
	x.guest.Unreserve(x.outCost)
	*x = extism{blocks: x.blocks, host: x.host, hasInput: true}
}

// in returns the input, which it reads at the first call.
func (x *extism) in() region {
	if !x.hasInput && x.host.Input != nil {
		address := x.fill(x.readInput)
		x.input, x.hasInput = region{address, uint64(len(x.block(address)))}, true
	}
	return x.input
}

// readInput gives up when the run ends, and leaves behind a Read that blocks.
func (x *extism) readInput(p []byte) (int, error) {
	var n int
	input, done := x.host.Input, make(chan error, 1)
	go func() {
		var err error
		n, err = io.ReadAtLeast(input, p, 1)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, fmt.Errorf("read the plugin's input: %w", err)
		}
		return n, nil
	case <-x.guest.Context().Done():
		return 0, x.guest.Context().Err()
	}
}

func (x *extism) setOutput(r region) {
	x.output, x.outBytes = r, x.at(r.address, r.size)
	x.guest.Unreserve(x.outCost)
	x.outBlock, x.outCost = x.find(r.address), 0
	x.chargeOutput()
}

func (x *extism) setError(address uint64) {
	text := x.block(address)
	reason := clip(string(text[:min(len(text), 2*maxReason+1)]), 2*maxReason)
	x.errorAt, x.reason = address, clip(spell.Printable(strings.TrimSpace(reason)), maxReason)
}

func (x *extism) configGet(keyAt uint64) (valueAt uint64) {
	key := x.block(keyAt)
	for _, entry := range slices.Backward(x.host.Config) {
		if name, value, _ := strings.Cut(entry, "="); name == string(key) {
			return x.put([]byte(value))
		}
	}
	return 0
}

func (x *extism) varGet(keyAt uint64) (valueAt uint64) {
	s, err := x.call().state()
	x.must("var_get", err)
	if key := x.block(keyAt); len(key) <= MaxKeySize {
		valueAt = x.put(s.current[string(key)])
	}
	x.release(keyAt)
	return valueAt
}

func (x *extism) varSet(keyAt, valueAt uint64) {
	key := x.block(keyAt)
	s, err := x.call().stateFor(key)
	x.must("var_set", err)
	if valueAt == 0 {
		s.remove(string(key))
	} else {
		x.must("var_set", s.set(string(key), x.block(valueAt)))
	}
	x.release(keyAt)
	x.release(valueAt)
}

// httpRequest makes a whole exchange, and returns the address of the response's body.
func (x *extism) httpRequest(headAt, bodyAt uint64) uint64 {
	r, err := x.parseRequest(x.block(headAt))
	x.must("http_request", err)
	x.must("http_request", r.open(x.guest))
	defer r.close()
	r.held, r.length = x.block(bodyAt), -1 // it is in the budget already, so it goes whole at any size
	x.must("http_request", r.send())

	x.status, x.headers = r.resp.StatusCode, map[string]string{}
	for name, values := range r.resp.Header {
		x.headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	address := x.fill(r.read)
	x.release(headAt)
	x.release(bodyAt)
	return address
}

func (x *extism) parseRequest(text []byte) (*request, error) {
	if len(text) > maxURL+maxHead {
		return nil, fmt.Errorf("the URL and headers are longer than %s", spell.FormatSize(maxURL+maxHead))
	}
	var head struct {
		Method, URL string
		Headers     map[string]string
	}
	if json.Unmarshal(text, &head) != nil {
		return nil, errors.New(`the request is not JSON with "url", "method" and "headers"`)
	}
	r, err := newRequest(x.host.Network, head.Method, head.URL)
	if err != nil {
		return nil, err
	}
	for name, value := range head.Headers {
		if err := r.addHeader(name, value); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (x *extism) httpHeaders() uint64 {
	if x.headers == nil {
		return 0
	}
	text, _ := json.Marshal(x.headers) // strings always encode
	return x.put(text)
}
