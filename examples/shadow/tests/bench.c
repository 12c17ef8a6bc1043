#include "moments.h"

int main(void)
{
    struct moments m = {0};
    for (int i = 0; i < 1000000; i++)
        moments_add(&m, i % 100);
    return moments_variance(&m) <= 0;
}
