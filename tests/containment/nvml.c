/* A stand-in for the few functions of NVML that Drover calls: three GPUs, of which the second has fallen off the bus. */
#include <sched.h>
#include <stdio.h>

struct gpu { const char *name; unsigned minor; };
static struct gpu gpus[] = {{"NVIDIA A100-SXM4-80GB", 2}, {NULL, 1}, {"NVIDIA L4", 0}};
enum { SUCCESS = 0, NOT_SUPPORTED = 3, GPU_IS_LOST = 15 };

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 3; return SUCCESS; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **gpu) {
    *gpu = &gpus[index];
    return gpus[index].name ? SUCCESS : GPU_IS_LOST;
}

int nvmlDeviceGetName(struct gpu *gpu, char *name, unsigned size) {
    snprintf(name, size, "%s", gpu->name);
    return SUCCESS;
}

int nvmlDeviceGetMinorNumber(struct gpu *gpu, unsigned *minor) { *minor = gpu->minor; return SUCCESS; }

/* The first is near the lowest CPU that the caller may use. */
int nvmlDeviceGetCpuAffinity(struct gpu *gpu, unsigned words, unsigned long *mask) {
    if (gpu != gpus || sched_getaffinity(0, words * sizeof *mask, (cpu_set_t *)mask) != 0) return NOT_SUPPORTED;
    for (unsigned word = 0, found = 0; word < words; word++) {
        mask[word] = found ? 0 : mask[word] & -mask[word];
        found |= mask[word] != 0;
    }
    return SUCCESS;
}

/* The first is three quarters busy, and the other idle. */
int nvmlDeviceGetUtilizationRates(struct gpu *gpu, unsigned *rates) { rates[0] = gpu == gpus ? 75 : 0; return SUCCESS; }

/* As with the real one, the first version counts what the driver reserves as used. The other GPU has only that version. */
struct memory { unsigned version; unsigned long long total, reserved, free, used; };
int nvmlDeviceGetMemoryInfo(struct gpu *gpu, unsigned long long *bytes) { bytes[2] = (gpu == gpus ? 1524 : 500) << 20; return SUCCESS; }
int nvmlDeviceGetMemoryInfo_v2(struct gpu *gpu, struct memory *memory) {
    if (gpu != gpus || memory->version != (sizeof *memory | 2 << 24)) return NOT_SUPPORTED;
    memory->used = 1 << 30;
    return SUCCESS;
}
