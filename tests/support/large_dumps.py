"""Dumps of any size, in the layout of their producers."""


def hlo(layers):
    """Each layer has a computation of its own, and uses `zero` and `x`."""
    regions = "".join(
        f"sum.{n} {{\n  a = f32[] parameter(0)\n  b = f32[] parameter(1)\n"
        f"  ROOT add.{n} = f32[] add(a, b)\n}}\n\n"
        for n in range(layers)
    )
    body = "".join(
        f"  product.{n} = f32[4,8]{{1,0}} multiply(layer.{n}, x), "
        f'metadata={{op_name="jit(f)/layer{n}/mul" stack_frame_id=1}}\n'
        f"  total.{n} = f32[4]{{0}} reduce(product.{n}, zero), dimensions={{1}}, to_apply=sum.{n}\n"
        f"  layer.{n + 1} = f32[4,8]{{1,0}} broadcast(total.{n}), dimensions={{0}}\n"
        for n in range(layers)
    )
    return (
        "HloModule jit_f, entry_computation_layout={(f32[4,8]{1,0})->f32[4,8]{1,0}}\n\n"
        'FileNames\n1 "model.py"\n\nFileLocations\n1 {file_name_id=1 line=7}\n\n'
        f"StackFrames\n1 {{file_location_id=1}}\n\n{regions}"
        "ENTRY main {\n  x = f32[4,8]{1,0} parameter(0)\n  zero = f32[] constant(0)\n"
        f"  layer.0 = f32[4,8]{{1,0}} negate(x)\n{body}"
        f"  ROOT result = f32[4,8]{{1,0}} negate(layer.{layers})\n}}\n"
    )


def torchscript(layers, type="Float(4, 8, strides=[8, 1], requires_grad=0, device=cpu)"):
    body = "".join(
        f"  %one.{n} : int = prim::Constant[value=1]() # model.py:6:0\n"
        f"  %size.{n} : int = aten::size(%x.{n}, %one.{n}) # model.py:7:0\n"
        f"  %y.{n} : {type} = aten::matmul(%x.{n}, %w) # model.py:8:0\n"
        f"  %x.{n + 1} : {type} = aten::add(%y.{n}, %x.{n}, %one.{n}) # model.py:9:0\n"
        for n in range(layers)
    )
    return f"graph(%x.0 : Float(4, 8),\n      %w : Float(8, 8)):\n{body}  return (%x.{layers})\n"
