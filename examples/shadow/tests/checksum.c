#include "checksum.h"
#include "tap.h"

int main(void)
{
    const uint8_t frame[] = {1, 2, 3, 0x0a, 0x06}, damaged[] = {2, 1, 3, 0x0a, 0x06};
    const uint8_t word[] = "tribunal", ones[] = {255, 255, 255, 255};

    puts("1..6");
    check(checksum(frame, 3) == 0x0a06, "three small bytes");
    check(checksum(word, 8) == 0xb570, "a word");
    check(checksum(ones, 4) == 0x2810, "all bits set");
    check(checksum_frame_ok(frame, 5), "a sound frame");
    check(!checksum_frame_ok(damaged, 5), "swapped bytes");
    check(!checksum_frame_ok(frame, 1), "a frame with no room for a checksum");
    return failures != 0;
}
