/* Pools, and graphs by stream capture. Work in a graph that has lost its memory or its kernel is a fault. */
EXPORT CUresult cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *props) {
	CALL(IN_CONTEXT);
	CHECK(handle && props && props->allocType == CU_MEM_ALLOCATION_TYPE_PINNED && !props->handleTypes && !props->win32SecurityAttributes);
	CHECK(props->location.type == CU_MEM_LOCATION_TYPE_DEVICE && props->location.id == current()->device);
	for (size_t i = 0; i < sizeof props->reserved; i++) CHECK(!props->reserved[i]);
	ANSWER(handle, (CUmemoryPool)create(POOL, NULL));
}

/* Driver 580 crashes in a later call after a pool was destroyed while in use, though cuda.h allows that. */
EXPORT CUresult cuMemPoolDestroy(CUmemoryPool handle) {
	CALL(IN_CONTEXT);
	FIND(pool, handle, POOL);
	CHECK(!pool->used);
	return destroy_handle(handle, POOL);
}

EXPORT CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
	CALL(IN_CONTEXT);
	FIND(pool, handle, POOL);
	CHECK(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && value);
	pool->flags = *(uint64_t *)value > total_memory; /* Otherwise it keeps nothing. */
	return CUDA_SUCCESS;
}

EXPORT CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
	CALL(IN_CONTEXT);
	FIND(pool, handle, POOL);
	CHECK(attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT || attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
	ANSWER((uint64_t *)value, attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT && pool->flags ? pool->reserved : pool->used);
}

EXPORT CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t keep) {
	CALL(IN_CONTEXT);
	FIND(pool, handle, POOL);
	if (pool->reserved > keep) pool->reserved = keep > pool->used ? keep : pool->used;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool handle, CUstream stream_handle) {
	CALL(IN_CONTEXT);
	FIND(pool, handle, POOL);
	STREAM_OR_DEFAULT(stream_handle);
	object *o, *graph = stream ? stream->graph : NULL;
	CHECK(address);
	if (!stream) TRY(check_captures(1));
	if (!graph && pool->used + size > pool->reserved + free_memory()) {
		pool->reserved += free_memory(); /* As driver 580 does. */
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	TRY(allocate_unchecked(&o, DEVICE_MEMORY, graph, size));
	if (graph) {
		o->graph = graph, o->is_temporary = 1, graph->reserved += size;
		append_work(graph, 0)->type = CU_GRAPH_NODE_TYPE_MEM_ALLOC;
	} else {
		o->pool = pool, pool->used += size;
		if (pool->reserved < pool->used) pool->reserved = pool->used;
	}
	ANSWER(address, (uintptr_t)o->bytes);
}

EXPORT CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream_handle) {
	CALL(IN_CONTEXT);
	STREAM_OR_DEFAULT(stream_handle);
	if (!stream) TRY(check_captures(1));
	object *o = holder(address, 1, DEVICE_MEMORY);
	CHECK(o && (uintptr_t)o->bytes == address && (o->pool || o->graph) && o->graph == (stream ? stream->graph : NULL));
	if (o->graph) o->graph = NULL; /* It lives as long as the graph that owns it. */
	else destroy(o);
	return CUDA_SUCCESS;
}

/* The other modes would forbid calls such as cuMemAlloc during a capture. */
EXPORT CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
	CALL(IN_CONTEXT);
	FIND(stream, handle, STREAM);
	CHECK(mode == CU_STREAM_CAPTURE_MODE_RELAXED);
	REQUIRE(!stream->graph, ILLEGAL_STATE);
	stream->graph = create(GRAPH, NULL);
	stream->graph->origin = stream;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph, const CUgraphNode **nodes, size_t *count) {
	CALL(IN_CONTEXT);
	FIND(stream, handle, STREAM);
	CHECK(id && !graph && !nodes && !count);
	*id = (uintptr_t)stream->graph;
	ANSWER(status, stream->graph ? 1 + stream->graph->invalidated : 0);
}

EXPORT CUresult cuStreamEndCapture(CUstream handle, CUgraph *result) {
	CALL(IN_CONTEXT);
	FIND(stream, handle, STREAM);
	object *graph = stream->graph;
	REQUIRE(graph && graph->origin == stream, ILLEGAL_STATE);
	for (object *o = objects; o; o = o->next) {
		if (o->graph != graph || o->kind == DEVICE_MEMORY) continue;
		graph->unjoined |= o != stream && o->unjoined;
		o->graph = NULL, o->unjoined = 0;
	}
	if (graph->invalidated || graph->unjoined) destroy(graph);
	REQUIRE(!graph->invalidated, STREAM_CAPTURE_INVALIDATED);
	REQUIRE(!graph->unjoined, STREAM_CAPTURE_UNJOINED);
	ANSWER(result, (CUgraph)graph);
}

EXPORT CUresult cuGraphDestroy(CUgraph handle) { CALL(IN_CONTEXT); return destroy_handle(handle, GRAPH); }
EXPORT CUresult cuGraphExecDestroy(CUgraphExec handle) { CALL(IN_CONTEXT); return destroy_handle(handle, GRAPH_EXEC); }

EXPORT CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode *nodes, size_t *count) {
	CALL(IN_CONTEXT);
	FIND(graph, handle, GRAPH);
	CHECK(count);
	size_t found = 0;
	for (work *w = graph->work; w && (!nodes || found < *count); w = w->next, found++)
		if (nodes) nodes[found] = (CUgraphNode)w;
	ANSWER(count, found);
}

EXPORT CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
	CALL(IN_CONTEXT);
	CHECK(node);
	ANSWER(type, ((work *)node)->type);
}

EXPORT CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value) {
	CALL(AFTER_INIT);
	DEVICE(device);
	CHECK(attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT);
	ANSWER((uint64_t *)value, graph_memory[device].reserved);
}

EXPORT CUresult cuDeviceGraphMemTrim(CUdevice device) {
	CALL(AFTER_INIT);
	DEVICE(device);
	if (!graph_memory[device].is_lost) graph_memory[device].reserved = 0;
	return CUDA_SUCCESS;
}

/* As with driver 580, a launch whose temporaries do not fit takes all the free memory, and no trim gives it back. */
static CUresult reserve_graph_memory(size_t size) {
	size_t *reserved = &graph_memory[current()->device].reserved;
	if (size > *reserved + free_memory()) {
		*reserved += free_memory();
		graph_memory[current()->device].is_lost = 1;
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	if (*reserved < size) *reserved = size;
	return CUDA_SUCCESS;
}

EXPORT CUresult cuGraphInstantiateWithFlags(CUgraphExec *result, CUgraph handle, unsigned long long flags) {
	CALL(IN_CONTEXT);
	FIND(graph, handle, GRAPH);
	CHECK(result && !flags);
	object *exec = create(GRAPH_EXEC, NULL);
	exec->work = graph->work, exec->reserved = graph->reserved;
	for (object *o = objects; o; o = o->next)
		if (o->owner == graph) o->owner = exec;
	ANSWER(result, (CUgraphExec)exec);
}

EXPORT CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
	CALL(IN_CONTEXT);
	FIND(exec, handle, GRAPH_EXEC);
	STREAM_OR_DEFAULT(stream_handle);
	if (stream && stream->graph) return stream->graph->invalidated = 1, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	TRY(reserve_graph_memory(exec->reserved));
	for (work *w = exec->work; w; w = w->next)
		if (w->run && w->run(w->details)) current()->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
	return enqueue(stream_handle);
}
