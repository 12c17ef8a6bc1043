shadow-developer:
  modules:
    S01:
      files:
        - path: src/moments.c
          content: |
            #include "moments.h"

            void moments_add(struct moments *state, double x)
            {
                const double delta = x - state->mean;
                state->mean += delta / (double)++state->count;
                state->m2 += delta * (x - state->mean);
            }

            double moments_mean(const struct moments *state)
            {
                return state->mean;
            }

            double moments_variance(const struct moments *state)
            {
                return state->count > 1 ? state->m2 / (double)(state->count - 1) : 0.0;
            }
      card: |
        # Running mean and variance

        `moments_add` applies Welford's recurrence (`notes/moments.tex`) to a zeroed `struct moments`.
        `moments_mean` gives `mean`, which is 0 until a sample comes. `moments_variance` gives
        `m2 / (count - 1)`, or 0 for fewer than two samples.
    # The card leaves out the modulus on purpose, so this takes Fletcher's.
    S02:
      files:
        - path: src/checksum.c
          content: |
            #include "checksum.h"

            uint16_t checksum(const uint8_t *data, size_t size)
            {
                uint16_t a = 0, b = 0;
                while (size--) {
                    a = (a + *data++) % 255;
                    b = (b + a) % 255;
                }
                return (uint16_t)(b * 256 + a);
            }

            bool checksum_frame_ok(const uint8_t *data, size_t size)
            {
                return size >= 2 && checksum(data, size - 2) == data[size - 2] * 256 + data[size - 1];
            }
      card: |
        # Frame checksum

        `checksum` is Fletcher-16. The modulus was not given, so the usual 255 is assumed.
        `checksum_frame_ok` compares it with a frame's last two bytes, upper byte first.
