package lockertest

import (
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/voucherd/voucherd/locker"
)

func TestModelRejectsWhatNoLockMayDo(t *testing.T) {
	grant := func(client int, token int64) step {
		return step{kind: locker.OpAcquire, client: client, ok: true, token: token}
	}
	release := step{kind: locker.OpRelease, client: 1, ok: true}
	busy := step{kind: locker.OpAcquire, client: 2}
	for name, test := range map[string]struct {
		steps []step
		legal bool
	}{
		"taking turns":     {[]step{grant(1, 1), busy, release, grant(2, 2)}, true},
		"two holders":      {[]step{grant(1, 1), grant(2, 2)}, false},
		"a repeated token": {[]step{grant(1, 1), release, grant(2, 1)}, false},
		"busy while free":  {[]step{grant(1, 1), release, busy}, false},
		"a lost lock":      {[]step{grant(1, 1), {kind: locker.OpCheck, client: 1}}, false},
	} {
		var history []porcupine.Operation
		for i, s := range test.steps {
			history = append(history, porcupine.Operation{Input: s, Call: int64(2 * i), Return: int64(2*i + 1)})
		}
		if legal := porcupine.CheckOperations(lockModel, history); legal != test.legal {
			t.Errorf("%s: legal = %v", name, legal)
		}
	}
}
