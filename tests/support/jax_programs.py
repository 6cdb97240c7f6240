"""JAX functions that between them use each kind of op that prints in its own way."""

import jax
import jax.numpy as jnp
from jax import lax


def control_flow(x, i):
    y = lax.while_loop(lambda c: c[1] < 3, lambda c: (c[0] * 2, c[1] + 1), (x, i))[0]
    z = lax.cond(i > 0, lambda a: a + 1, lambda a: a.astype(jnp.complex64).real, y)
    return lax.scan(lambda total, row: (total + row, total), z[0], z), lax.switch(
        i, [jnp.sin, jnp.cos], z
    )


def many_ops(x, i):
    convolved = lax.conv(x[None, None], x[None, None], (1, 1), "SAME")
    pooled = jax.grad(
        lambda a: lax.reduce_window(a, -jnp.inf, lax.max, (2, 2), (1, 1), "SAME").sum()
    )
    return (
        (jnp.argmax(x, 1), jnp.sort(x), lax.top_k(x, 2), jnp.cumsum(x, 0), convolved, pooled(x)),
        (x.at[i].set(1.0), x[i], lax.complex(x, x), jnp.array([[1, 2], [3, 4]]), jnp.fft.fft(x)),
        (lax.optimization_barrier((x, i)), jnp.where(x > 0, x, 0), jnp.pad(x, 1), jnp.isfinite(x)),
        (jnp.linalg.cholesky(x @ x.T), jax.random.normal(jax.random.key(i), (2,)), lax.erf(x)),
        (x.astype(jnp.bfloat16), lax.clamp(0.0, x, 1.0), lax.reduce_precision(x, 5, 10)),
    )


def attention(x, _):
    return jax.grad(lambda w: (jax.nn.softmax(x @ w @ x.T) @ x).var())(jnp.eye(3))


LOWERED = {
    function.__name__: lambda f=function: jax.jit(f).lower(jnp.ones((2, 3)), 1)
    for function in (control_flow, many_ops, attention)
}
