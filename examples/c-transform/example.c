// Two transforms in freestanding C. build.sh compiles them; name the result under [transforms]
// in skewless.toml to call them.
#include "skewless.h"

enum { PAGE_BYTES = 65536, MAX_BYTES = 255, MAX_ITEMS = 4096 };

// Nothing here allocates, so the host may have all the memory past the linker's data.
__attribute__((export_name("skewless_reserve"))) void *skewless_reserve(size_t bytes) {
    extern uint64_t __heap_base;
    size_t pages = ((size_t)&__heap_base + bytes + PAGE_BYTES - 1) / PAGE_BYTES;
    size_t present = __builtin_wasm_memory_size(0);
    if (pages > present) __builtin_wasm_memory_grow(0, pages - present);
    return &__heap_base;
}

static uint8_t valid[MAX_ROWS];

static uint32_t least(uint32_t a, uint32_t b) { return a < b ? a : b; }

static uint32_t levenshtein(const char *a, uint32_t a_len, const char *b, uint32_t b_len) {
    uint32_t costs[MAX_BYTES + 1];
    for (uint32_t j = 0; j <= b_len; j++) costs[j] = j;
    for (uint32_t i = 0; i < a_len; i++) {
        uint32_t diagonal = costs[0]++;
        for (uint32_t j = 0; j < b_len; j++) {
            uint32_t replace = diagonal + (a[i] != b[j]);
            diagonal = costs[j + 1];
            costs[j + 1] = least(replace, least(costs[j], costs[j + 1]) + 1);
        }
    }
    return costs[b_len];
}

TRANSFORM(edit_distance, "(a: string, b: string) -> int",
          "The fewest bytes to insert, delete or replace to turn one string into the other.") {
    static int64_t distances[MAX_ROWS];
    const Column *a = &call->args[0], *b = &call->args[1];
    const char *a_text = a->values, *b_text = b->values;

    for (uint32_t row = 0; row < call->rows; row++) {
        call->row = row;
        valid[row] = !is_null(a, row) && !is_null(b, row);
        if (!valid[row]) continue;
        Span x = span(a, row), y = span(b, row);
        if (x.len > MAX_BYTES || y.len > MAX_BYTES) return FAIL("a string has over 255 bytes");
        distances[row] = levenshtein(a_text + x.start, x.len, b_text + y.start, y.len);
    }
    call->result = (Column){.valid = valid, .values = distances};
    return call->rows;
}

TRANSFORM(running_total, "(list: float[]) -> float[]",
          "Each item plus all those before it. Null items count as zero.") {
    static double totals[MAX_ITEMS];
    static uint32_t offsets[MAX_ROWS + 1];
    static const Column items = {.values = totals};
    const Column *list = &call->args[0];
    const double *values = list->items->values;

    uint32_t row = 0;
    for (; row < call->rows; row++) {
        call->row = row;
        Span from = span(list, row);
        if (from.len > MAX_ITEMS) return FAIL("the list has over 4096 items");
        // The buffer is full. The host calls again with the remaining rows.
        if (offsets[row] + from.len > MAX_ITEMS) break;

        double total = 0;
        for (uint32_t i = 0; i < from.len; i++) {
            total += values[from.start + i];
            totals[offsets[row] + i] = total;
        }
        valid[row] = !is_null(list, row);
        offsets[row + 1] = offsets[row] + from.len;
    }
    call->result = (Column){.valid = valid, .offsets = offsets, .items = &items};
    return row;
}
