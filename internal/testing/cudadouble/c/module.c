/* Modules. Of PTX and of a cubin only the outline is read: the target, the kernels with the sizes of their
   parameters, and the variables. */
static object *add_function(object *module, const char *name) {
	object *function = create(FUNCTION, module);
	snprintf(function->name, MAX_NAME, "%s", name);
	function->max_shared = attribute_value(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
	return function;
}

static void add_global(object *module, const char *name, size_t size) {
	object *global;
	if (allocate(&global, DEVICE_MEMORY, module, size)) return;
	snprintf(global->name, MAX_NAME, "%s", name);
	memset(global->bytes, 0, size);
}

static object *member(object *module, kind kind, const char *name) {
	for (object *o = objects; o; o = o->next)
		if (o->owner == module && o->kind == kind && !strcmp(o->name, name)) return o;
	return NULL;
}

/* newest_ptx gives 84 for PTX 8.4. */
static int newest_ptx(void) {
	int major = settings.version / 1000, minor = settings.version % 1000 / 10;
	return (major - 4) * 10 + minor - (major == 12 && minor >= 6);
}

#define NAME_FORMAT " %255[A-Za-z0-9_$]"

/* declaration reads the likes of ".align 4 .b8 name[12]", and returns the size. */
static size_t declaration(const char *text, char *name) {
	unsigned bits = 0, count = 1;
	char word[16];
	for (int length; sscanf(text, " .%15[a-z0-9]%n", word, &length) == 1;) {
		text += length;
		if (!strcmp(word, "align")) text += strspn(text, " 0123456789");
		else sscanf(word, "%*1[bsuf]%u", &bits);
	}
	return sscanf(text, NAME_FORMAT "[%u]", name, &count) >= 1 ? bits / 8 * count : 0;
}

static CUresult read_ptx(object *module, const char *text, char *log, size_t log_size) {
	const char *version = strstr(text, ".version "), *target = strstr(text, ".target "), *at;
	int major, minor, sm;
	char name[MAX_NAME];
	REQUIRE(version, INVALID_IMAGE);
	if (sscanf(version, ".version %d.%d", &major, &minor) != 2 || !target || sscanf(target, ".target sm_%d", &sm) != 1)
		return snprintf(log, log_size, "fatal: Missing .version or .target"), CUDA_ERROR_INVALID_PTX;
	if (major * 10 + minor > newest_ptx())
		return snprintf(log, log_size, "fatal: Unsupported .version %d.%d", major, minor), CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
	if (sm > settings.major * 10 + settings.minor)
		return snprintf(log, log_size, "fatal: The .target sm_%d is higher than the device", sm), CUDA_ERROR_INVALID_PTX;
	if (strstr(text, "no_such_instruction"))
		return snprintf(log, log_size, "error: Not a name of any known instruction: 'no_such_instruction'"), CUDA_ERROR_INVALID_PTX;
	for (at = text; (at = strstr(at, ".entry")) && sscanf(at, ".entry" NAME_FORMAT, name) == 1; at++) {
		object *function = add_function(module, name);
		const char *last = at + strcspn(at, "){");
		for (const char *p = at; (p = strstr(p, ".param")) && p < last && function->parameters < MAX_PARAMETERS; p++)
			function->parameter_sizes[function->parameters++] = declaration(p, name);
	}
	for (at = text; (at = strchr(at, '\n')); at++)
		if (!strncmp(at, "\n.global", 8) || !strncmp(at, "\n.const", 7) || !strncmp(at, "\n.visible .global", 17) || !strncmp(at, "\n.visible .const", 16))
			add_global(module, name, declaration(at, name));
	return CUDA_SUCCESS;
}

static uint64_t number(const char *at, size_t size) {
	uint64_t value = 0;
	memcpy(&value, at, size);
	return value;
}

static const char *section_header(const char *elf, size_t index) { return elf + number(elf + 40, 8) + index * number(elf + 58, 2); }
static const char *section(const char *elf, size_t index) { return elf + number(section_header(elf, index) + 24, 8); }

/* A section .nv.info.NAME is a run of records: a format, an attribute, and for format 4 a length and a value.
   Attribute 0x17 describes a parameter: its ordinal at 4, and its size in the top 14 bits of the word at 8. */
static void read_parameters(object *function, const char *record, const char *last) {
	for (; record < last; record += 4 + (record[0] == 4 ? number(record + 2, 2) : 0)) {
		if (record[0] != 4 || record[1] != 0x17 || number(record + 8, 2) >= MAX_PARAMETERS) continue;
		function->parameter_sizes[number(record + 8, 2)] = number(record + 12, 4) >> 18;
		function->parameters++;
	}
}

static CUresult read_cubin(object *module, const char *elf) {
	enum { SYMBOL_TABLE = 2, SYMBOL_SIZE = 24, VARIABLE = 1, CUDA_VARIABLE = 13, GLOBAL_FUNCTION = 0x12 };
	int sm = (unsigned char)elf[elf[8] >= 8 ? 49 : 48]; /* From version 8 of the ABI it is in the second byte of the flags. */
	REQUIRE(sm / 10 == settings.major && sm % 10 <= settings.minor, NO_BINARY_FOR_GPU);
	for (size_t i = 0; i < number(elf + 60, 2); i++) {
		const char *header = section_header(elf, i), *name = section(elf, number(elf + 62, 2)) + number(header, 4);
		const char *first = section(elf, i), *last = first + number(header + 32, 8);
		if (!strncmp(name, ".nv.info.", 9)) read_parameters(add_function(module, name + 9), first, last);
		for (const char *symbol = first; number(header + 4, 4) == SYMBOL_TABLE && symbol < last; symbol += SYMBOL_SIZE)
			if (symbol[4] == GLOBAL_FUNCTION && !number(symbol + 6, 2) && !strncmp(section(elf, number(header + 40, 4)) + number(symbol, 4), "_Z", 2))
				module->invalidated = 1; /* It is unresolved, which lazy loading reports for each kernel. */
			else if ((symbol[4] & 15) == VARIABLE || (symbol[4] & 15) == CUDA_VARIABLE)
				add_global(module, section(elf, number(header + 40, 4)) + number(symbol, 4), number(symbol + 16, 8));
	}
	return CUDA_SUCCESS;
}

EXPORT CUresult cuModuleLoadDataEx(CUmodule *handle, const void *image, unsigned count, CUjit_option *options, void **values) {
	CALL(IN_CONTEXT);
	CHECK(handle && image && (!count || (options && values)));
	char *log = NULL;
	size_t log_size = 0;
	for (unsigned i = 0; i < count; i++)
		if (options[i] == CU_JIT_ERROR_LOG_BUFFER) log = values[i];
		else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) log_size = (uintptr_t)values[i];
		else return CUDA_ERROR_INVALID_VALUE;
	CHECK(!log == !log_size);
	object *module = create(MODULE, NULL);
	CUresult result = strncmp(image, "\177ELF", 4) ? read_ptx(module, image, log, log_size) : read_cubin(module, image);
	if (result) return destroy(module), result;
	ANSWER(handle, (CUmodule)module);
}

EXPORT CUresult cuModuleUnload(CUmodule handle) { CALL(IN_CONTEXT); return destroy_handle(handle, MODULE); }

EXPORT CUresult cuModuleGetFunction(CUfunction *function, CUmodule handle, const char *name) {
	CALL(IN_CONTEXT);
	FIND(module, handle, MODULE);
	CHECK(name);
	object *found = member(module, FUNCTION, name);
	REQUIRE(found && !module->invalidated, NOT_FOUND);
	ANSWER(function, (CUfunction)found);
}

EXPORT CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule handle, const char *name) {
	CALL(IN_CONTEXT);
	FIND(module, handle, MODULE);
	CHECK(size && name);
	object *global = member(module, DEVICE_MEMORY, name);
	REQUIRE(global, NOT_FOUND);
	*size = global->size;
	ANSWER(address, (uintptr_t)global->bytes);
}

EXPORT CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
	CALL(IN_CONTEXT);
	FIND(function, handle, FUNCTION);
	CHECK((unsigned)attribute < 16);
	ANSWER(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? function->max_shared : 0);
}

EXPORT CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
	CALL(IN_CONTEXT);
	FIND(function, handle, FUNCTION);
	CHECK(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 && value <= 227 << 10);
	function->max_shared = value;
	return CUDA_SUCCESS;
}

#if !defined(CUDA_VERSION) || CUDA_VERSION >= 12040
EXPORT CUresult cuFuncGetParamInfo(CUfunction handle, size_t index, size_t *offset, size_t *size) {
	CALL(IN_CONTEXT);
	REQUIRE(settings.version >= 12040, NOT_SUPPORTED);
	FIND(function, handle, FUNCTION);
	CHECK(offset && index < (size_t)function->parameters);
	*offset = 0;
	for (size_t i = 0; i < index; i++) *offset += function->parameter_sizes[i];
	if (size) *size = function->parameter_sizes[index];
	return CUDA_SUCCESS;
}
#endif
