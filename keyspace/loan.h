/* keyspace/loan.h: a long value's bytes, borrowed from its entry so that they need not be copied.
 *
 * A loan pins nothing. Just before the value changes or is freed, each of its loans is recalled. */
#pragma once

struct loan {
    /* Must end the loan, and may read the bytes one last time. It may not touch the keyspace. */
    void (*recall)(struct loan *loan);
    struct loan *next, **from; /* Among those of the same value. */
};

static inline void loan_begin(struct loan *loan, struct loan **first) {
    loan->next = *first;
    loan->from = first;
    if (loan->next) loan->next->from = &loan->next;
    *first = loan;
}

static inline void loan_end(struct loan *loan) {
    *loan->from = loan->next;
    if (loan->next) loan->next->from = loan->from;
}
