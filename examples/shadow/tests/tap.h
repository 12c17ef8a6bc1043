#ifndef TAP_H
#define TAP_H

#include <stdio.h>

static int checks, failures;

/* Flushed, so that a result survives a later crash or hang. */
static void check(int holds, const char *name)
{
    failures += !holds;
    printf("%s %d - %s\n", holds ? "ok" : "not ok", ++checks, name);
    fflush(stdout);
}

#endif
