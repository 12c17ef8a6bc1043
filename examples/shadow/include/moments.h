#ifndef MOMENTS_H
#define MOMENTS_H

#include <stddef.h>

/* Starts as all zeros. */
struct moments {
    size_t count;
    double mean;
    double m2;
};

void moments_add(struct moments *m, double sample);
double moments_mean(const struct moments *m);
double moments_variance(const struct moments *m);

#endif
