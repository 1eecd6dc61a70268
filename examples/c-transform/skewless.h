// Version 1 of the transform ABI, as docs/internals/abi.md specifies it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_ROWS = 1024 };

typedef struct Column {
    uint32_t step;
    const uint8_t *valid;
    const void *values;
    const uint32_t *offsets;
    const struct Column *items;
} Column;

typedef struct Call {
    uint32_t rows;
    volatile uint32_t row;
    const char *message;
    uint32_t message_len;
    Column result;
    Column args[];
} Call;

// Writes a function's record, and begins its definition.
#define TRANSFORM(name, signature, doc)                                        \
    __asm__(".section .custom_section.skewless,\"\",@\n"                       \
            ".asciz \"1\\n" #name "\\n" #name signature "\\n" doc "\"\n");     \
    __attribute__((export_name(#name))) uint32_t name(Call *call)

// `return FAIL("why");` reports an error in the current row.
#define FAIL(text) (call->message = text, call->message_len = sizeof text - 1, 0)

static inline bool is_null(const Column *column, uint32_t row) {
    return column->valid && !column->valid[row * column->step];
}

// Where a row's bytes or items start, and how many there are.
typedef struct Span {
    uint32_t start, len;
} Span;

static inline Span span(const Column *column, uint32_t row) {
    const uint32_t *offsets = column->offsets + row * column->step;
    return (Span){offsets[0], offsets[1] - offsets[0]};
}
