package codec

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/wasched/wasched/internal/sample"
	"github.com/wasched/wasched/scheduler/journal"
)

// Package journaltest shows that the types of a journal keep every field.

func same[T any](t *testing.T, want, got T, err error) {
	t.Helper()
	byText := cmp.Comparer(func(a, b error) bool { return fmt.Sprint(a) == fmt.Sprint(b) })
	if diff := cmp.Diff(want, got, byText); diff != "" || err != nil {
		t.Errorf("error %v; -want +got:\n%s", err, diff)
	}
}

func TestTicketsAndOutcomesKeepEveryField(t *testing.T) {
	for variant := range 4 {
		ticket := sample.Of[journal.Ticket](variant)
		got, err := DecodeTicket(EncodeTicket(ticket))
		same(t, ticket, got, err)
	}
	for _, outcome := range []journal.Outcome{
		{},
		sample.Of[journal.Outcome](0),
		{Err: errors.New(""), Changes: journal.Values{"deleted": nil, "empty": {}, "": {1}}, Elsewhere: &journal.Elsewhere{}},
	} {
		blob := EncodeOutcome(outcome)
		if blob == nil {
			t.Error("a nil blob would be stored as NULL")
		}
		got, err := DecodeOutcome(blob)
		same(t, outcome, got, err)
	}
}

// withUnknownFields puts a field of each wire type after those of a message.
func withUnknownFields(blob []byte) []byte {
	blob = protowire.AppendVarint(protowire.AppendTag(blob, 900, protowire.VarintType), 1<<60)
	blob = protowire.AppendString(protowire.AppendTag(blob, 901, protowire.BytesType), "later")
	blob = protowire.AppendFixed32(protowire.AppendTag(blob, 902, protowire.Fixed32Type), 7)
	return protowire.AppendFixed64(protowire.AppendTag(blob, 903, protowire.Fixed64Type), 7)
}

func TestUnknownFieldsArePassedOver(t *testing.T) {
	// The tag 1 is not among a record's own, and comes before those that are.
	r := sample.Of[journal.Record](0)
	record := withUnknownFields(AppendRecord(protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), 0), &r))
	got, err := DecodeRecord(r.Run, record)
	same(t, r, got, err)

	state := protowire.AppendBytes(protowire.AppendTag(nil, 18, protowire.BytesType), record)
	state = protowire.AppendString(protowire.AppendTag(state, 19, protowire.BytesType), "failing")
	r.Run = 0
	s, err := DecodeState("a", withUnknownFields(state))
	same(t, journal.JobState{Job: "a", Trouble: &r, Alarm: journal.StandingFailing}, s, err)
}

// A change to this text is a change to the format, which needs a migration.
func TestTheFormatStands(t *testing.T) {
	at := time.Unix(1, 2)
	r := journal.Record{
		Run: 1, Status: "s", Job: "j", Due: at, Started: at, Duration: 2, ExitCode: 3, Attempt: 4, Cause: "c",
		PeakMemory: 5, Error: "e", Count: 6, LastDue: at, Node: "n", Origin: 7,
	}
	w := journal.Waiting{Due: at, LastDue: at, Count: 1, Cause: "c", Attempt: 2, At: at, Run: 3, Origin: 4}
	_, buckets := Spread([]journal.Change{{Set: journal.Values{"key": {}}}})
	var got string
	for _, blob := range [][]byte{
		AppendRecord(nil, &r),
		AppendState(nil, &journal.JobState{
			Keep: 1, Rule: "r", RuleText: "t", Cursor: at, Waiting: []journal.Waiting{{Count: 1}}, LastStatus: "s", LastDue: at, LastEnded: at,
			LastOK: at, StartSeq: 2, EndSeq: 3, Version: 4, Paused: true, Wake: at, Left: at, Owed: "o", Edited: at, Trouble: &journal.Record{Run: 5},
			Alarm: "a", Fault: "f", Told: "d", Notices: []journal.Notice{{Event: "e", Record: journal.Record{Run: 6}}}, Joining: at,
		}),
		EncodeQueued(&journal.Queued{Waiting: w, Settled: true, Rule: "r"}),
		EncodeLines([]journal.Line{{Time: at, Stream: "s", Level: 1, Text: "t"}}),
		EncodeTicket(journal.Ticket{
			ID: 1, Job: "j", Due: at, Attempt: 2, Cause: "c", Origin: 3, Deadline: at, Version: 4,
			Release: 5, Queue: "q", Lock: "l", Memory: 6, Timeout: 7, MinWake: 8,
		}),
		EncodeOutcome(journal.Outcome{
			Status: "s", Err: errors.New("e"), ExitCode: 1, PeakMemory: 2, Wake: time.Unix(1<<37, 2),
			Changes: journal.Values{"k": {3}}, Elsewhere: &journal.Elsewhere{Node: "n", Started: at, Took: 4},
		}),
	} {
		got += hex.EncodeToString(blob) + "\n"
	}
	if got += fmt.Sprint(buckets); got != format {
		t.Errorf("the format is now:\n%s", got)
	}
}

const format = `1201731a016a2102ca9a3b000000002902ca9a3b000000003004380640084a0163500a5a0165600c6902ca9a3b0000000072016e780e
08021201721a01742102ca9a3b000000002a0218023201733902ca9a3b000000004102ca9a3b000000004902ca9a3b0000000050045806600868027102ca9a3b000000007902ca9a3b000000008201016f890102ca9a3b00000000920102080a9a010161a2010166aa010164b201070a01651202080cb90102ca9a3b00000000
0a260902ca9a3b000000001102ca9a3b00000000180222016328043102ca9a3b000000003806400810021a0172
0a110902ca9a3b000000001201731802220174
080212016a1902ca9a3b0000000020042a016330063902ca9a3b000000004008480a5201715a016c600c680e7010
0a0173120165180220042a078080808080080432060a016b1201033a0e0a016e1102ca9a3b000000001808
map[{ 9}:map[key:[]]]`

func FuzzDecodeState(f *testing.F) {
	s := sample.Of[journal.JobState](0)
	blob := AppendState(nil, &s)
	for n := range blob {
		f.Add(slices.Clone(blob[:n]))
	}
	f.Fuzz(func(t *testing.T, blob []byte) {
		first, err := DecodeState("", blob)
		if errors.Is(err, ErrMalformed) {
			return
		}
		again, err := DecodeState("", AppendState(nil, &first))
		same(t, first, again, err)
	})
}

func TestABlobThatIsCutShortIsMalformed(t *testing.T) {
	blob := EncodeLines([]journal.Line{{Text: "hello"}})
	for n := 1; n < len(blob); n++ {
		if _, err := DecodeLines(blob[:n]); !errors.Is(err, ErrMalformed) {
			t.Errorf("%d bytes: %v", n, err)
		}
	}
}
