package hostapi_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/wasched/wasched/hostapi"
)

type values = map[string][]byte

func stateOf(v values) *hostapi.State {
	return hostapi.NewState(func(context.Context) (values, error) { return v, nil })
}

func TestChangesAreWhatReallyDiffers(t *testing.T) {
	stored := func() values { return values{"same": []byte("1"), "new": []byte("1"), "gone": {}, "back": []byte("1")} }
	loaded := stored()
	h := &hostapi.Host{State: stateOf(loaded)}
	play(t, h, func(s script) {
		s.want(0, "kv_set", "same", "1")
		s.want(0, "kv_set", "new", "\x00\xff")
		s.want(0, "kv_set", `<"é">`, "")
		s.want(0, "kv_delete", "gone")
		s.want(-1, "kv_delete", "gone")
		s.want(-1, "kv_get", "gone", buffer(9))
		s.want(0, "kv_delete", "back")
		s.want(0, "kv_set", "back", "1")
		s.want(0, "kv_set", "brief", "1")
		s.want(0, "kv_delete", "brief")
		s.want(2, "kv_get", "new", buffer(0))
		if got := s.text("kv_get", "new") + s.text("kv_keys"); got != "\x00\xff"+`["<\"é\">","back","new","same"]` {
			t.Errorf("got %q", got)
		}
	})
	if got, want := h.State.Changes(), (values{"new": {0, 0xff}, `<"é">`: {}, "gone": nil}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
	if !reflect.DeepEqual(loaded, stored()) {
		t.Errorf("the loaded map became %q", loaded)
	}
}

func TestStateQuota(t *testing.T) {
	play(t, &hostapi.Host{State: stateOf(nil)}, func(s script) {
		if got := s.text("kv_keys"); got != "[]" {
			t.Errorf("got %q", got)
		}
		s.want(-3, "kv_set", "", "v")
		s.want(-3, "kv_set", "\xff", "v")
		s.want(-4, "kv_set", strings.Repeat("k", hostapi.MaxKeySize+1), "v")
		s.want(-1, "kv_get", strings.Repeat("k", hostapi.MaxKeySize), buffer(0))
		s.want(-4, "kv_set", "k", strings.Repeat("v", hostapi.MaxStateSize))
		s.want(0, "kv_set", "k", strings.Repeat("v", hostapi.MaxStateSize-1))
		s.want(0, "kv_set", "k", strings.Repeat("w", hostapi.MaxStateSize-1))
		s.want(-4, "kv_set", "l", "")
		s.want(0, "kv_delete", "k")
		for i := range hostapi.MaxStateKeys {
			s.want(0, "kv_set", fmt.Sprint(i), "")
		}
		s.want(-4, "kv_set", "one more", "")
		s.want(0, "kv_set", "0", "longer")
	})
}

func TestStateIsLoadedOnceAndOnlyIfUsed(t *testing.T) {
	loads := 0
	h := &hostapi.Host{State: hostapi.NewState(func(context.Context) (values, error) {
		loads++
		return nil, errors.New("the disk failed")
	})}
	play(t, h, func(s script) {
		if h.State.Changes() != nil || loads != 0 {
			t.Error("loaded before its use")
		}
		s.want(-5, "kv_get", "k", buffer(0))
		s.want(-5, "kv_set", "k", "v")
	})
	if loads != 1 || h.State.Changes() != nil {
		t.Errorf("%d loads, and the changes %q", loads, h.State.Changes())
	}
	play(t, &hostapi.Host{}, func(s script) { s.want(-2, "kv_keys", buffer(0)) })
}
