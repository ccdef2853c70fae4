- insert:
    - id: dsh-conform-pythons
      name: dsh-conform-driver/pythons.js
