#include "checksum.h"

enum { MODULUS = 251 };

uint16_t checksum(const uint8_t *bytes, size_t length)
{
    unsigned low = 0, high = 0;
    for (size_t i = 0; i < length; i++) {
        low = (low + bytes[i]) % MODULUS;
        high = (high + low) % MODULUS;
    }
    return (uint16_t)(high << 8 | low);
}

bool checksum_frame_ok(const uint8_t *frame, size_t length)
{
    if (length < 2)
        return false;
    unsigned stated = (unsigned)frame[length - 2] << 8 | frame[length - 1];
    return checksum(frame, length - 2) == stated;
}
