/* Settings, the lock, the list of live objects, and the checks that begin every call. */
#ifdef _WIN32
#include <windows.h>
#define EXPORT __declspec(dllexport)
static SRWLOCK mutex = SRWLOCK_INIT;
#define lock() AcquireSRWLockExclusive(&mutex)
#define unlock() ReleaseSRWLockExclusive(&mutex)
#define doze() Sleep(1)
static const char *variable(const char *name) { /* getenv would see the environment of the process's start. */
	static char value[256];
	SetLastError(0);
	value[0] = 0;
	return GetEnvironmentVariableA(name, value, sizeof value) || GetLastError() != ERROR_ENVVAR_NOT_FOUND ? value : NULL;
}
#else
#include <pthread.h>
#include <unistd.h>
#define EXPORT __attribute__((visibility("default")))
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
#define lock() pthread_mutex_lock(&mutex)
#define unlock() pthread_mutex_unlock(&mutex)
#define doze() usleep(1000)
#define variable getenv
#endif

enum { MAX_DEVICES = 16, MAX_DEPTH = 16, MAX_PARAMETERS = 64, MAX_NAME = 256 };
static const size_t total_memory = (size_t)1 << 30;

static struct {
	int version, devices, major, minor, wrong, fail_code;
	char init[16], fail[64];
} settings = {13000, 1, 9, 0};

__attribute__((constructor)) static void read_settings(void) {
	const char *text;
	if ((text = variable("CUDADOUBLE_VERSION"))) sscanf(text, "%d", &settings.version);
	if ((text = variable("CUDADOUBLE_DEVICES"))) sscanf(text, "%d", &settings.devices);
	if ((text = variable("CUDADOUBLE_CAPABILITY"))) sscanf(text, "%d.%d", &settings.major, &settings.minor);
	if ((text = variable("CUDADOUBLE_WRONG_RESULT"))) sscanf(text, "%d", &settings.wrong);
	if ((text = variable("CUDADOUBLE_INIT"))) sscanf(text, "%15s", settings.init);
	if ((text = variable("CUDADOUBLE_FAIL"))) sscanf(text, "%63[^:]:%d", settings.fail, &settings.fail_code);
	if ((text = variable("CUDA_VISIBLE_DEVICES")) && (!*text || *text == '-')) settings.devices = 0;
	if (settings.devices > MAX_DEVICES) settings.devices = MAX_DEVICES;
}

typedef struct context {
	struct context *next;
	int device, alive, retains;
	unsigned flags;
	CUresult fault; /* Of a kernel. Sticky from the next call that waits. */
	int fault_seen, busy;
	volatile unsigned *stall; /* An emulated kernel may set it. While it points to 0, no stream or event is done. */
} context;

typedef enum { DEVICE_MEMORY, HOST_MEMORY, ARRAY, STREAM, EVENT, MODULE, FUNCTION, GRAPHICS, POOL, GRAPH, GRAPH_EXEC } kind;

/* A piece of a stream's work. It runs at once, or is kept in a graph. */
typedef struct work {
	struct work *next;
	CUgraphNodeType type;
	CUresult (*run)(const void *details);
	_Alignas(8) char details[];
} work;

typedef struct object {
	struct object *next;
	kind kind;
	context *context;
	struct object *owner; /* Of a function, a global, or mapped graphics memory. */
	char *bytes;
	size_t size;
	unsigned flags;
	int priority, busy;
	double recorded;
	CUDA_ARRAY_DESCRIPTOR shape;
	struct graphics *graphics;
	char name[MAX_NAME];
	int parameters, max_shared;
	size_t parameter_sizes[MAX_PARAMETERS];
	struct object *pool;  /* Of memory. */
	size_t used, reserved; /* Of a pool. For a graph, reserved is the size of its temporaries. */
	int is_temporary;      /* Of memory: a graph allocates it, so it takes none of the device's until a launch. */
	struct object *graph; /* That a stream or an event is being captured into, or in which memory was allocated. */
	struct object *origin; /* Of a graph: the stream that began its capture. */
	work *work;
	int invalidated, unjoined;
} object;

static int initialized;
static context *contexts;
static object *objects;
static __thread context *stack[MAX_DEPTH];
static __thread int depth;

static context *current(void) { return depth ? stack[depth - 1] : NULL; }

static object *create(kind kind, object *owner) {
	object *o = calloc(1, sizeof *o);
	o->kind = kind, o->context = current(), o->owner = owner, o->next = objects;
	return objects = o;
}

/* destroy keeps the object's own memory, so that a stale handle never comes to mean a new object. */
static void destroy(object *doomed) {
	for (object **link = &objects, *o; (o = *link);) {
		if (o != doomed && o->owner != doomed) { link = &o->next; continue; }
		*link = o->next;
		if (o->pool) o->pool->used -= o->size;
		if (!o->graphics) free(o->bytes);
	}
}

static object *find_anywhere(const void *handle, kind kind) {
	for (object *o = objects; o; o = o->next)
		if (o == handle) return o->kind == kind ? o : NULL;
	return NULL;
}

static object *find(const void *handle, kind kind) {
	object *o = find_anywhere(handle, kind);
	return o && o->context == current() ? o : NULL;
}

/* holder returns the allocation, of any context, in which a whole range lies. */
static object *holder(uintptr_t address, size_t size, kind kind) {
	for (object *o = objects; o; o = o->next) {
		size_t offset = address - (uintptr_t)o->bytes;
		if (o->kind == kind && offset < o->size && size <= o->size - offset) return o;
	}
	return NULL;
}

/* on_device returns a range that the current context's kernels can reach, or NULL. */
static char *on_device(CUdeviceptr address, size_t size) {
	object *o = holder(address, size, DEVICE_MEMORY);
	if (o) return o->context == current() ? (char *)(uintptr_t)address : NULL;
	o = holder(address, size, HOST_MEMORY);
	return o && o->flags & CU_MEMHOSTALLOC_DEVICEMAP ? (char *)(uintptr_t)address : NULL;
}

typedef struct counter { const char *symbol; long calls; struct counter *next; } counter;
static counter *counters;

typedef enum { ANY_TIME, AFTER_INIT, IN_CONTEXT } precondition;

static CUresult begin(counter *c, precondition need) {
	if (!c->calls++) c->next = counters, counters = c;
	if (settings.fail_code && !strcmp(settings.fail, c->symbol)) return settings.fail_code;
	if (need == ANY_TIME) return CUDA_SUCCESS;
	if (!initialized) return CUDA_ERROR_NOT_INITIALIZED;
	if (need == AFTER_INIT) return CUDA_SUCCESS;
	if (!current()) return CUDA_ERROR_INVALID_CONTEXT;
	if (!current()->alive) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
	return current()->fault_seen ? current()->fault : CUDA_SUCCESS;
}

static void end(int *unused) { (void)unused, unlock(); }

/* CALL holds the lock until the function returns. */
#define CALL(need) \
	static counter calls_ = {__func__}; \
	__attribute__((cleanup(end))) int locked_ = (lock(), 0); \
	TRY(begin(&calls_, need))
#define TRY(call) do { CUresult result_ = (call); if (result_) return result_; } while (0)
#define REQUIRE(condition, error) do { if (!(condition)) return CUDA_ERROR_##error; } while (0)
#define CHECK(condition) REQUIRE(condition, INVALID_VALUE)
#define FIND(name, handle, kind) object *name = find(handle, kind); REQUIRE(name, INVALID_HANDLE)

/* Waiting for the whole context is not allowed during a capture, nor is the default stream during that of a blocking
   stream. Driver 580 can crash on such a call. The double fails it and counts it, in case the caller ignores the error. */
static long overlaps;

static CUresult check_captures(int default_stream_only) {
	for (object *o = objects; o; o = o->next) {
		if (o->kind != STREAM || o->context != current() || !o->graph || (default_stream_only && o->flags)) continue;
		o->graph->invalidated = 1;
		overlaps++;
		return default_stream_only ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	}
	return CUDA_SUCCESS;
}

/* The work is done at once, but a stream answers its next query with "not ready". */
static CUresult enqueue(CUstream handle) {
	if (!handle) {
		TRY(check_captures(1));
		return current()->busy = 1, CUDA_SUCCESS;
	}
	FIND(stream, handle, STREAM);
	return stream->busy = 1, CUDA_SUCCESS;
}

static work *append_work(object *graph, size_t size) {
	work **last = &graph->work;
	while (*last) last = &(*last)->next;
	return *last = calloc(1, sizeof(work) + size);
}

static CUresult submit(CUstream handle, CUresult (*run)(const void *), const void *details, size_t size) {
	object *stream = find(handle, STREAM);
	if (!stream || !stream->graph) {
		TRY(enqueue(handle));
		return run(details);
	}
	REQUIRE(!stream->graph->invalidated, STREAM_CAPTURE_INVALIDATED);
	work *w = append_work(stream->graph, size);
	w->run = run, stream->unjoined = 1;
	memcpy(w->details, details, size);
	return CUDA_SUCCESS;
}

static int context_is_busy(void) {
	for (object *o = objects; o; o = o->next)
		if (o->kind == STREAM && o->context == current() && o->busy) return 1;
	return current()->busy;
}

static CUresult await(void) {
	current()->fault_seen = current()->fault != CUDA_SUCCESS;
	return current()->fault;
}

static CUresult destroy_handle(void *handle, kind kind) {
	FIND(o, handle, kind);
	CHECK(!o->owner);
	if (kind == MODULE || kind == DEVICE_MEMORY || kind == HOST_MEMORY || kind == ARRAY || kind == POOL) TRY(check_captures(0));
	CHECK(kind != STREAM || !o->graph);
	destroy(o);
	return CUDA_SUCCESS;
}

EXPORT long double_calls(const char *symbol);
long double_calls(const char *symbol) {
	long calls = 0;
	lock();
	for (counter *c = counters; c; c = c->next)
		if (!strcmp(c->symbol, symbol)) calls = c->calls;
	unlock();
	return calls;
}

EXPORT long double_overlaps(void);
long double_overlaps(void) {
	lock();
	long count = overlaps;
	unlock();
	return count;
}

EXPORT long double_live_objects(void);
long double_live_objects(void) {
	long count = 0;
	lock();
	for (object *o = objects; o; o = o->next) count++;
	for (context *c = contexts; c; c = c->next) count += c->alive || c->retains;
	unlock();
	return count;
}
