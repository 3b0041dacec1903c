package snapshot

// A recording asks the same questions many times. Remembering the answers makes it fast, and keeps it
// consistent if the machine changes meanwhile.

// memoKey is a method of host.Files and its arguments.
type memoKey struct{ method, path, argument string }

type memoAnswer[T any] struct {
	value T
	err   error
}

// once returns the remembered answer for a key. The first call with that key gets the answer from ask, which runs
// with the recorder's lock held.
func once[T any](r *recorder, key memoKey, ask func() (T, error)) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	answer, ok := r.memo[key].(memoAnswer[T])
	if !ok {
		answer.value, answer.err = ask()
		r.memo[key] = answer
	}
	return answer.value, answer.err
}
