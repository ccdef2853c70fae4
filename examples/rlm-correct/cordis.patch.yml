- insert:
    - id: rlm-correct
      name: rlm-correct
