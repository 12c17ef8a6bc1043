#include "moments.h"
#include "tap.h"

static struct moments of(const double *samples, size_t count)
{
    struct moments m = {0};
    for (size_t i = 0; i < count; i++)
        moments_add(&m, samples[i]);
    return m;
}

int main(void)
{
    const double small[] = {4, 7, 13, 16}, large[] = {1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16};
    struct moments none = of(small, 0), one = of(small, 1), four = of(small, 4), offset = of(large, 4);

    puts("1..5");
    check(moments_mean(&none) == 0, "mean of nothing");
    check(moments_mean(&four) == 10, "mean of four samples");
    check(moments_variance(&one) == 0, "variance of one sample");
    check(moments_variance(&four) == 30, "variance of four samples");
    check(moments_variance(&offset) == 30, "variance far from zero");
    return failures != 0;
}
