- insert:
    - id: dsh-guard
      name: dsh-guard
