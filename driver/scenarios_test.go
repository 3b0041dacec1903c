package driver_test

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
)

// The same scenarios run on the double and on a GPU, which keeps the double true to the real driver.
func scenarios() []func(*rig) {
	return []func(*rig){
		describesDevices, retainsThePrimaryContext, resetsThePrimaryContext, createsContexts, stacksContexts,
		leavesForeignContextsAlone, adoptsContexts,
		allocates, fills, mapsHostMemory, copiesBetweenAllKinds, copiesRows, copiesBetweenContexts, checksBounds,
		runsStreams, timesEvents, launches, launchesAgain, checksArguments, reportsModuleErrors, findsGlobals,
		allocatesFromPools, reusesFreedBlocks, fillsOnStreams, adoptsBuffers, viewsAsOtherTypes, closeWaitsForQueuedWork,
		capturesGraphs, capturesSeveralStreams, capturesTemporaries, survivesFailedCaptures, graphsNoticeClosedObjects, closesDuringCapture, closesUnderGraphs,
		closesPoolsBesideCaptures, waitsBesideCaptures, waitsForCapturedStreams,
		copiesBesideBlockingCaptures, freesBesideOverlappingCaptures, closesForAWaitingCapture,
		closesAsyncBesideAFullQueue, failedAllocationKeepsNothing, closedGraphKeepsNothing, oversizedGraphKeepsNothing,
		refusesTemporariesOnOtherStreams, graphsNoticeDeclaredMemory, survivesEverythingAtOnce,
		waitsWithContexts, cancelsWaits, survivesManyCancelledWaits,
		launchesCooperatively, launchesClusters, namesBrokenLimits, callsUnboundFunctions,
		sharesGLBuffers, sharesGLImages,
		refusesWhatIsClosed, servesManyGoroutines, closesUnderUse,
	}
}

func nameOf(scenario func(*rig)) string {
	name := runtime.FuncForPC(reflect.ValueOf(scenario).Pointer()).Name()
	return name[strings.LastIndexByte(name, '.')+1:]
}

func TestOnDouble(t *testing.T) {
	t.Setenv("CUDADOUBLE_DEVICES", "2")
	file := doubleFile(t)
	probe := cudadouble.NewProbe(t, file)
	ran := 0
	for _, scenario := range scenarios() {
		t.Run(nameOf(scenario), func(t *testing.T) {
			ran++
			scenario(doubleRig(t, file))
		})
	}
	if ran < len(scenarios()) {
		return // The flag -run chose some.
	}
	elsewhere := []string{ // TestDirect3D and TestOldDriver call these; only some systems launch in the second way.
		"cuD3D11GetDevice", "cuGraphicsD3D11RegisterResource", "cuDeviceGetUuid", "cuLaunchKernel", "cuLaunchKernelEx",
	}
	for _, symbol := range cudadouble.BoundSymbols(t, "cu") {
		assert.True(t, probe.Calls(symbol) > 0 || slices.Contains(elsewhere, symbol), "no scenario calls %s", symbol)
	}
}

func TestExamplesOnGPU(t *testing.T) {
	gpuRig(t)
	for _, example := range []func(){Example, ExampleCopyAsync, ExampleStream_Capture, ExampleContext_Do} {
		assert.NotPanics(t, example)
	}
}

func TestOnGPU(t *testing.T) {
	for _, scenario := range scenarios() {
		t.Run(nameOf(scenario), func(t *testing.T) { scenario(gpuRig(t)) })
	}
}
