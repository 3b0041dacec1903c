/* Contexts, streams and events. */
enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5 };

static context *primaries[MAX_DEVICES];
static __thread context *waited_for; /* By this thread, since it last made a context current. */

static context *new_context(CUdevice device) {
	context *c = calloc(1, sizeof *c);
	c->device = device, c->next = contexts;
	return contexts = c;
}

static context *primary(CUdevice device) { return primaries[device] ? primaries[device] : (primaries[device] = new_context(device)); }

static context *find_context(const void *handle) {
	for (context *c = contexts; c; c = c->next)
		if (c == handle && (c->alive || c == primaries[c->device])) return c;
	return NULL;
}

static void wipe(context *c) {
	for (object *o = objects; o;)
		if (o->context == c && !o->owner) destroy(o), o = objects;
		else o = o->next;
	c->alive = c->fault_seen = c->busy = 0;
	c->fault = CUDA_SUCCESS, c->stall = NULL;
}

static int valid_context_flags(unsigned flags) {
	unsigned schedule = flags & 7;
	return flags <= 0x1f && !(schedule & (schedule - 1));
}

EXPORT CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device) {
	CALL(AFTER_INIT);
	CHECK(handle);
	DEVICE(device);
	primary(device)->retains++, primary(device)->alive = 1;
	*handle = (CUcontext)primary(device);
	return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
	CALL(AFTER_INIT);
	DEVICE(device);
	REQUIRE(primary(device)->retains > 0, INVALID_CONTEXT);
	if (!--primary(device)->retains) wipe(primary(device));
	return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
	CALL(AFTER_INIT);
	DEVICE(device);
	wipe(primary(device));
	return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
	CALL(AFTER_INIT);
	DEVICE(device);
	CHECK(valid_context_flags(flags));
	primary(device)->flags = flags;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
	CALL(AFTER_INIT);
	DEVICE(device);
	CHECK(flags && active);
	*flags = primary(device)->flags, *active = primary(device)->alive;
	return CUDA_SUCCESS;
}

static CUresult push(const void *handle) {
	context *c = find_context(handle);
	REQUIRE(c, INVALID_CONTEXT);
	REQUIRE(depth < MAX_DEPTH, OUT_OF_MEMORY); /* Shows up pushes that are never popped. */
	stack[depth++] = c, waited_for = NULL;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice device) {
	CALL(AFTER_INIT);
	CHECK(handle && valid_context_flags(flags));
	DEVICE(device);
	context *c = new_context(device);
	c->alive = 1, c->flags = flags;
	*handle = (CUcontext)c;
	return push(c);
}

EXPORT CUresult cuCtxDestroy_v2(CUcontext handle) {
	CALL(AFTER_INIT);
	context *c = find_context(handle);
	REQUIRE(c && c != primaries[c->device], INVALID_CONTEXT);
	if (current() == c) depth--;
	wipe(c);
	return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxPushCurrent_v2(CUcontext handle) { CALL(AFTER_INIT); return push(handle); }

EXPORT CUresult cuCtxPopCurrent_v2(CUcontext *handle) {
	CALL(AFTER_INIT);
	REQUIRE(depth, INVALID_CONTEXT);
	if (handle) *handle = (CUcontext)current();
	depth--;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxSetCurrent(CUcontext handle) {
	CALL(AFTER_INIT);
	REQUIRE(!handle || find_context(handle), INVALID_CONTEXT);
	if (depth) depth--;
	return handle ? push(handle) : CUDA_SUCCESS;
}

/* ANSWER is the body of a function that only reports one value. */
#define ANSWER(out, value) CHECK(out); *(out) = (value); return CUDA_SUCCESS

EXPORT CUresult cuCtxGetCurrent(CUcontext *handle) { CALL(AFTER_INIT); ANSWER(handle, (CUcontext)current()); }
EXPORT CUresult cuCtxGetDevice(CUdevice *device) { CALL(IN_CONTEXT); ANSWER(device, current()->device); }
EXPORT CUresult cuCtxGetFlags(unsigned *flags) { CALL(IN_CONTEXT); ANSWER(flags, current()->flags); }

EXPORT CUresult cuCtxSynchronize(void) {
	CALL(IN_CONTEXT);
	TRY(check_captures(0));
	current()->stall = NULL;
	current()->busy = 0, waited_for = current();
	for (object *o = objects; o; o = o->next)
		if (o->context == current()) o->busy = 0;
	return await();
}

EXPORT CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
	CALL(IN_CONTEXT);
	CHECK(least && greatest);
	*least = LEAST_PRIORITY, *greatest = GREATEST_PRIORITY;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority) {
	CALL(IN_CONTEXT);
	CHECK(handle && flags <= 1);
	object *stream = create(STREAM, NULL);
	stream->flags = flags;
	stream->priority = priority > LEAST_PRIORITY ? LEAST_PRIORITY : priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
	ANSWER(handle, (CUstream)stream);
}

/* STREAM_OR_DEFAULT declares stream, which is NULL for the default one. */
#define STREAM_OR_DEFAULT(handle) object *stream = find(handle, STREAM); REQUIRE(stream || !(handle), INVALID_HANDLE)

/* A captured stream or event cannot be waited for or queried. NULL is the default stream. */
static CUresult check_stream_capture(object *o) {
	if (!o) return check_captures(1);
	if (!o->graph) return CUDA_SUCCESS;
	o->graph->invalidated = 1;
	overlaps++;
	return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

static int is_stalled(void) {
	if (current()->stall && *current()->stall) current()->stall = NULL;
	return current()->stall != NULL;
}

static CUresult query(int *busy) {
	REQUIRE(!is_stalled(), NOT_READY);
	int was_busy = *busy;
	*busy = 0;
	return was_busy ? CUDA_ERROR_NOT_READY : await();
}

EXPORT CUresult cuStreamDestroy_v2(CUstream handle) { CALL(IN_CONTEXT); return destroy_handle(handle, STREAM); }
EXPORT CUresult cuStreamGetFlags(CUstream handle, unsigned *flags) { CALL(IN_CONTEXT); STREAM_OR_DEFAULT(handle); ANSWER(flags, stream ? stream->flags : 0); }
EXPORT CUresult cuStreamGetPriority(CUstream handle, int *priority) { CALL(IN_CONTEXT); STREAM_OR_DEFAULT(handle); ANSWER(priority, stream ? stream->priority : 0); }

EXPORT CUresult cuStreamQuery(CUstream handle) {
	CALL(IN_CONTEXT);
	STREAM_OR_DEFAULT(handle);
	TRY(check_stream_capture(stream));
	return query(stream ? &stream->busy : &current()->busy);
}

EXPORT CUresult cuStreamSynchronize(CUstream handle) {
	CALL(IN_CONTEXT);
	STREAM_OR_DEFAULT(handle);
	TRY(check_stream_capture(stream));
	*(stream ? &stream->busy : &current()->busy) = 0;
	return await();
}

EXPORT CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
	CALL(IN_CONTEXT);
	CHECK(flags == 0);
	object *awaited = find_anywhere(event, EVENT), *waiting = find(stream, STREAM);
	REQUIRE(awaited, INVALID_HANDLE);
	if (!awaited->graph || !waiting) return enqueue(stream);
	if (waiting->graph) awaited->origin->unjoined = 0;
	waiting->graph = awaited->graph;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuEventCreate(CUevent *handle, unsigned flags) {
	CALL(IN_CONTEXT);
	CHECK(handle && flags <= 3);
	object *event = create(EVENT, NULL);
	event->flags = flags;
	ANSWER(handle, (CUevent)event);
}

static double milliseconds(void) {
#ifdef _WIN32
	LARGE_INTEGER count, frequency;
	QueryPerformanceCounter(&count), QueryPerformanceFrequency(&frequency);
	return 1e3 * count.QuadPart / frequency.QuadPart;
#else
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
#endif
}

EXPORT CUresult cuEventRecord(CUevent handle, CUstream stream) {
	CALL(IN_CONTEXT);
	FIND(event, handle, EVENT);
	event->origin = find(stream, STREAM);
	if ((event->graph = event->origin ? event->origin->graph : NULL)) return CUDA_SUCCESS;
	TRY(enqueue(stream));
	event->recorded = milliseconds(), event->busy = 1;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuEventDestroy_v2(CUevent handle) { CALL(IN_CONTEXT); return destroy_handle(handle, EVENT); }
EXPORT CUresult cuEventQuery(CUevent handle) { CALL(IN_CONTEXT); FIND(event, handle, EVENT); TRY(check_stream_capture(event)); return query(&event->busy); }

EXPORT CUresult cuEventSynchronize(CUevent handle) {
	CALL(IN_CONTEXT);
	while (is_stalled()) unlock(), doze(), lock();
	FIND(event, handle, EVENT);
	TRY(check_stream_capture(event));
	event->busy = 0;
	return await();
}

EXPORT CUresult cuEventElapsedTime(float *elapsed, CUevent start_handle, CUevent end_handle) {
	CALL(IN_CONTEXT);
	FIND(first, start_handle, EVENT);
	FIND(last, end_handle, EVENT);
	REQUIRE(first->recorded && last->recorded && !((first->flags | last->flags) & CU_EVENT_DISABLE_TIMING), INVALID_HANDLE);
	ANSWER(elapsed, (float)(last->recorded - first->recorded));
}
