<!-- Metres and degrees: x right, y away from the front camera, z up. The scene adds the cameras and the meshes. -->
<mujoco model="grasp">
  <option timestep="0.0025" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic extent="0.6" center="0 0 0.05"/>
  <visual>
    <quality shadowsize="1024" offsamples="4" numslices="16" numstacks="2" numquads="1"/>
    <headlight ambient="0.46 0.46 0.47" diffuse="0.55 0.55 0.55" specular="0 0 0"/>
    <map znear="0.1" zfar="10" shadowclip="0.5"/>
  </visual>

  <asset>
    <texture name="wood" type="2d" builtin="flat" rgb1="0.8 0.65 0.45" width="512" height="512"/>
    <material name="wood" texture="wood" texrepeat="3 3" specular="0" emission="0.14"/>
    <material name="glaze" rgba="0.9 0.15 0.16 1" specular="0"/>
    <material name="china" rgba="0.97 0.98 1 1" specular="0" emission="0.1"/>
  </asset>

  <default>
    <geom type="box" solref="0.006 1" solimp="0.95 0.99 0.001" friction="0.4 0.005 0.0001" contype="0" conaffinity="1"/>
    <default class="show">
      <geom conaffinity="0" mass="0"/>
      <default class="rim">
        <geom rgba="0.46 0.35 0.25 1"/>
      </default>
    </default>
    <default class="unseen">
      <geom group="3"/>
      <default class="fence">
        <geom type="plane" size="1 1 1" condim="1" priority="1"/>
      </default>
    </default>
    <default class="finger">
      <geom rgba="0.2 0.23 0.3 1" size="0.005 0.014 0.04" mass="0.05" friction="1.1 0.02 0.0001" condim="4"/>
      <joint type="slide" range="0 0.05" armature="0.2"/>
    </default>
    <default class="gantry">
      <joint type="slide"/>
      <position kp="900" kv="60" forcerange="-14 14"/>
    </default>
  </default>

  <worldbody>
    <!-- From overhead, so that a shadow shows what a thing is above. -->
    <light type="directional" pos="0 0 0.9" dir="0 0.001 -1" diffuse="0.12 0.12 0.12" specular="0 0 0"/>
    <geom name="table" type="plane" size="2 2 4" material="wood"/>
    <geom class="show" name="china" type="mesh" mesh="plate" material="china"/>
    <geom class="show" name="band" type="mesh" mesh="band" rgba="0.25 0.66 0.48 1"/>
    <geom class="rim" pos="0 0.168 0.005" size="0.176 0.008 0.005"/>
    <geom class="rim" pos="0 -0.168 0.005" size="0.176 0.008 0.005"/>
    <geom class="rim" pos="0.168 0 0.005" size="0.008 0.16 0.005"/>
    <geom class="rim" pos="-0.168 0 0.005" size="0.008 0.16 0.005"/>

    <body name="limits" childclass="unseen">
      <geom name="plate" type="cylinder" pos="0 0 -0.02" size="0.066 0.026"/>
      <!-- The rim goes on upwards for the mug, which therefore stays in both pictures. -->
      <geom class="fence" pos="0.16 0 0" zaxis="-1 0 0"/>
      <geom class="fence" pos="-0.16 0 0" zaxis="1 0 0"/>
      <geom class="fence" pos="0 0.16 0" zaxis="0 -1 0"/>
      <geom class="fence" pos="0 -0.16 0" zaxis="0 1 0"/>
    </body>

    <!-- Its origin is midway between the fingertips. -->
    <body name="hand" gravcomp="1">
      <joint class="gantry" name="x" axis="1 0 0"/>
      <joint class="gantry" name="y" axis="0 1 0"/>
      <joint class="gantry" name="z" axis="0 0 1"/>
      <geom pos="0 0 0.091" size="0.066 0.018 0.011" mass="0.9" rgba="0.2 0.5 0.9 1"/>
      <geom class="show" type="cylinder" fromto="0 0 0.1 0 0 0.125" size="0.022" rgba="0.2 0.23 0.3 1"/>
      <geom class="show" type="cylinder" fromto="0 0 0.12 0 0 0.5" size="0.011" rgba="0.7 0.77 0.86 1"/>
      <body name="left" pos="-0.012 0 0.04" gravcomp="1" childclass="finger">
        <joint name="left" axis="-1 0 0"/>
        <geom/>
      </body>
      <body name="right" pos="0.012 0 0.04" gravcomp="1" childclass="finger">
        <joint name="right" axis="1 0 0"/>
        <geom/>
      </body>
    </body>

    <!-- Its origin is the middle of its foot, which is heavy: it takes a hard knock to tip it. -->
    <body name="mug">
      <freejoint name="mug"/>
      <inertial pos="0 0 0.009" mass="0.15" diaginertia="0.00014 0.00014 0.00014"/>
      <geom class="show" type="mesh" mesh="mug" material="glaze"/>
      <geom class="show" type="mesh" mesh="lining" rgba="0.56 0.08 0.1 1"/>
      <geom class="show" type="mesh" mesh="handle" material="glaze" pos="0.033 0 0.037" zaxis="0 1 0"/>
      <geom class="unseen" name="mug" type="cylinder" pos="0 0 0.035" size="0.035 0.035" contype="1" conaffinity="0"
            condim="6" friction="0.4 0.005 0.002"/>
      <geom class="unseen" type="capsule" fromto="0.047 0 0.028 0.047 0 0.046" size="0.007" contype="1" conaffinity="0"/>
    </body>
  </worldbody>

  <equality>
    <joint joint1="left" joint2="right" solref="0.006 1"/>
  </equality>

  <actuator>
    <position class="gantry" joint="x"/>
    <position class="gantry" joint="y"/>
    <position class="gantry" joint="z"/>
    <position joint="left" kp="900" kv="45" forcerange="-16 16"/>
  </actuator>
</mujoco>
