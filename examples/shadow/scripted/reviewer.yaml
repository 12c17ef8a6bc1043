shadow-reviewer:
  modules:
    S01:
      algorithms:
        - {name: update, correct: true, reason: It is Welford's recurrence., quote: "state->m2 += delta * (x - state->mean);"}
        - {name: mean, correct: true, reason: An empty struct has a mean of 0., quote: "return state->mean;"}
        - {name: variance, correct: true, reason: It divides by n - 1., quote: "state->m2 / (double)(state->count - 1)"}
      gaps:
        - kind: code_improvement
          title: moments_mean has a needless branch
          rationale: The mean of an empty struct is already 0.
          fix: Return m->mean.
      recommendation: hybrid
      reason: Take moments_mean from the shadow, and keep the rest.
    S02:
      algorithms:
        - {name: checksum, correct: false, reason: It reduces by 255 and not by 251., quote: "a = (a + *data++) % 255;"}
        - {name: frame check, correct: true, reason: It reads the upper byte first., quote: "data[size - 2] * 256 + data[size - 1]"}
      gaps:
        - kind: missing
          title: The card does not give the modulus
          rationale: The original reduces by 251. The card's mention of Fletcher suggests 255.
          fix: Write "both are reduced modulo 251".
      recommendation: keep
      reason: The shadow gives other checksums as soon as a sum wraps.
