#include "moments.h"

void moments_add(struct moments *m, double sample)
{
    double old_mean = m->mean;
    m->count += 1;
    m->mean = old_mean + (sample - old_mean) / (double)m->count;
    m->m2 += (sample - old_mean) * (sample - m->mean);
}

double moments_mean(const struct moments *m)
{
    if (m->count == 0)
        return 0.0;
    return m->mean;
}

double moments_variance(const struct moments *m)
{
    if (m->count < 2)
        return 0.0;
    return m->m2 / (double)(m->count - 1);
}
