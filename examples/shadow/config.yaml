# Two scripted engines. Their answers were written for this example; no model is called.
engines:
  writer: {kind: scripted, script: scripted/developer.yaml, family: alpha}
  examiner: {kind: scripted, script: scripted/reviewer.yaml, family: beta}
shadow:
  developer: writer
  reviewer: examiner
  build: make
  modules:
    S01:
      card: cards/S01-moments.md
      sources: [src/moments.c]
      headers: [include/moments.h]
      tests: [tests/moments.c, tests/tap.h]
      notes: [notes/moments.tex]
      test: build/moments
      benchmark: build/bench
    S02:
      card: cards/S02-checksum.md
      sources: [src/checksum.c]
      headers: [include/checksum.h]
      tests: [tests/checksum.c, tests/tap.h]
      build: make build/checksum
      test: build/checksum
      criticality: 3
