"""The connection to a Dask cluster."""

import logging
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from mfode.errors import InputError

_CONNECT_TIMEOUT_SECONDS = 4


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Yield a client of the Dask scheduler at `address`, to be passed as ``executor=``.

    Parameters
    ----------
    address : str
        Such as ``tcp://127.0.0.1:8786``.

    Raises
    ------
    InputError
        If Dask is not installed, or the scheduler does not answer within a few seconds.
    ConnectionError
        If the cluster is lost later, or cannot run mfode.
    """
    try:
        import distributed
    except ImportError:
        raise InputError('a scheduler needs Dask: pip install "mfode[dask]"') from None
    try:
        distributed.comm.get_address_host_port(address)
    except ValueError as error:
        raise InputError(f"a scheduler's address is tcp://HOST:PORT: {error}") from None
    # Dask logs many tracebacks for a failure that is reported here in one line.
    with distributed.utils.silence_logging_cmgr(logging.CRITICAL):
        try:
            client = distributed.Client(
                address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            if not client.nthreads():
                print(f"mfode: waiting for a worker to join {address}", file=sys.stderr)
            yield client
        except CancelledError:
            raise ConnectionError(f"lost the Dask scheduler at {address}") from None
        except distributed.KilledWorker:
            raise ConnectionError(f"several workers of {address} died on one task") from None
        except (ImportError, RuntimeError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise ConnectionError(
                f"the cluster at {address} failed ({cause}); is mfode installed on all of it?"
            ) from error
        finally:
            client.close()
