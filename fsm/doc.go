// Package fsm runs an LLM agent as an explicit state machine.
//
// Most programs need [NewAgent] and [Agent.Run]. Each run is written to a
// [Journal] as a list of [Record] values, from which it can be resumed
// ([Agent.Resume]), looked at ([Inspect]), forked ([Fork]) and verified
// ([Verify], [Agent.Verify]).
//
// Beneath the agent is the [Machine], which is pure: events go in, records and
// effects come out. The files whose names begin with pure_ hold it, and read no
// clock or file. A [Session] keeps a machine and a journal in step, and is all that
// a host with a loop of its own needs.
package fsm
