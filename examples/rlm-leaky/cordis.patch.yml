- insert:
    - id: rlm-leaky
      name: rlm-leaky
