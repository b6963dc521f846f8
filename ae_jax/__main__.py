import sys

from ae_jax.cli.main import main

sys.exit(main())
