<!-- Metres and degrees: x forward, y left, z up. The joints lie where an SO-101's do. -->
<mujoco model="arm">
  <option timestep="0.00333333333333333" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic extent="0.5" center="0.18 0 0.05"/>
  <visual>
    <quality shadowsize="512" offsamples="4" numslices="20" numstacks="2" numquads="1"/>
    <headlight ambient="0.46 0.46 0.48" diffuse="0.24 0.24 0.24" specular="0 0 0"/>
    <map znear="0.02" zfar="10" shadowclip="0.7"/>
  </visual>

  <asset>
    <!-- The scene paints the grain. -->
    <texture name="wood" type="2d" builtin="flat" rgb1="0.8 0.65 0.45" width="512" height="512"/>
    <material name="wood" texture="wood" texrepeat="4 4" specular="0"/>
    <material name="paint" rgba="0.72 0.76 0.8 1" emission="0.35" specular="0"/>
  </asset>

  <default>
    <geom type="box" solref="0.01 1" solimp="0.95 0.99 0.001" friction="0.5 0.005 0.0001"/>
    <joint damping="0.6" armature="0.028"/>
    <position kp="18" forcerange="-2.5 2.5" inheritrange="1"/>
    <default class="shell">
      <geom rgba="0.2 0.52 0.86 1" density="500"/>
      <default class="finger">
        <geom rgba="0.2 0.52 0.86 1" friction="1 0.01 0.0001" condim="4"/>
      </default>
    </default>
    <default class="servo">
      <geom rgba="0.16 0.17 0.2 1" density="1200"/>
    </default>
    <default class="wall">
      <geom type="plane" size="1.2 1.2 2.4" material="paint" contype="0" conaffinity="0"/>
    </default>
    <default class="hub">
      <geom type="cylinder" rgba="0.92 0.93 0.95 1" mass="0" contype="0" conaffinity="0"/>
    </default>
  </default>

  <worldbody>
    <light type="directional" pos="0.55 0.36 0.9" dir="-0.42 -0.4 -1" diffuse="0.42 0.4 0.37" specular="0 0 0"/>
    <camera name="front" pos="0.58 -0.06 0.38" xyaxes="0.15 1 0 -0.567 0.085 0.819" fovy="43"/>
    <geom name="table" type="plane" size="1.2 1.2 2.4" material="wood"/>
    <!-- Walls, since a sky box costs a CPU more than they do. -->
    <geom class="wall" pos="1.2 0 1" zaxis="-1 0 0"/>
    <geom class="wall" pos="-1.2 0 1" zaxis="1 0 0"/>
    <geom class="wall" pos="0 1.2 1" zaxis="0 -1 0"/>
    <geom class="wall" pos="0 -1.2 1" zaxis="0 1 0"/>
    <geom class="wall" pos="0 0 2" zaxis="0 0 -1"/>
    <geom name="mat" type="cylinder" pos="0.2 0.1 0" size="0.045 0.0003" rgba="0.98 0.98 0.98 1"
          contype="0" conaffinity="0"/>

    <body name="base">
      <geom class="shell" pos="-0.012 0 0.007" size="0.045 0.048 0.007"/>
      <geom class="servo" pos="-0.008 0 0.036" size="0.028 0.02 0.022"/>
      <body name="shoulder" pos="0 0 0.0624" gravcomp="1">
        <joint name="shoulder_pan" axis="0 0 -1" range="-110 110"/>
        <geom class="shell" type="cylinder" pos="0 0 0.006" size="0.032 0.01"/>
        <geom class="servo" pos="0.018 0 0.04" size="0.024 0.019 0.026"/>
        <body name="upper_arm" pos="0.0304 0 0.0542" gravcomp="1">
          <joint name="shoulder_lift" axis="0 1 0" range="-100 100"/>
          <geom class="hub" fromto="0 -0.028 0 0 0.028 0" size="0.012"/>
          <geom class="shell" fromto="0 0 0 0 0 0.115" size="0.011 0.024"/>
          <geom class="servo" pos="0.016 0 0.11257" size="0.024 0.019 0.013"/>
          <body name="forearm" pos="0.028 0 0.11257" gravcomp="1">
            <joint name="elbow_flex" axis="0 1 0" range="-97 97"/>
            <geom class="hub" fromto="0 -0.027 0 0 0.027 0" size="0.012"/>
            <geom class="shell" pos="0.05 0 0.003" size="0.05 0.022 0.011"/>
            <geom class="servo" pos="0.122 0 0.0052" size="0.024 0.018 0.013"/>
            <body name="wrist" pos="0.1349 0 0.0052" gravcomp="1">
              <joint name="wrist_flex" axis="0 1 0" range="-95 95"/>
              <geom class="hub" fromto="0 -0.025 0 0 0.025 0" size="0.012"/>
              <geom class="shell" pos="0.016 0 0" size="0.016 0.021 0.011"/>
              <geom class="servo" pos="0.046 0 0" size="0.014 0.014 0.017"/>
              <body name="hand" pos="0.0611 0 0" gravcomp="1">
                <joint name="wrist_roll" axis="-1 0 0" range="-160 160"/>
                <site name="tip" pos="0.09813 0 0" group="3"/>
                <camera name="wrist" pos="0.02 0 0.042" xyaxes="0 -1 0 0.34 0 0.94" fovy="75"/>
                <geom class="shell" pos="0.017 0 0" size="0.016 0.026 0.014"/>
                <geom class="servo" pos="0.012 0 0.028" size="0.006 0.011 0.014"/>
                <geom class="finger" pos="0.067 -0.021 0" size="0.035 0.005 0.009"/>
                <body name="jaw" pos="0.025 0.021 0" gravcomp="1">
                  <joint name="gripper" axis="0 0 1" range="-24 40" damping="0.15" armature="0.005"/>
                  <geom class="finger" pos="0.0385 0 0" size="0.0385 0.005 0.009"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>

    <body name="cube" pos="0.2 -0.08 0.016">
      <freejoint name="cube"/>
      <geom name="cube" size="0.016 0.016 0.016" mass="0.03" rgba="0.9 0.16 0.14 1"/>
    </body>
    <body name="puck" pos="0.2 0 0.012">
      <freejoint name="puck"/>
      <geom name="puck" type="cylinder" size="0.02 0.012" mass="0.03" rgba="0.13 0.66 0.36 1" condim="6"
            friction="0.5 0.005 0.002"/>
    </body>
    <body name="brick" pos="0.14 0 0.013">
      <freejoint name="brick"/>
      <geom name="brick" size="0.028 0.015 0.013" mass="0.04" rgba="0.5 0.27 0.78 1"/>
    </body>
  </worldbody>

  <contact>
    <exclude body1="base" body2="shoulder"/>
  </contact>

  <actuator>
    <position name="shoulder_pan" joint="shoulder_pan" kv="0.6"/>
    <position name="shoulder_lift" joint="shoulder_lift" kv="0.6"/>
    <position name="elbow_flex" joint="elbow_flex" kv="0.6"/>
    <position name="wrist_flex" joint="wrist_flex" kv="0.6"/>
    <position name="wrist_roll" joint="wrist_roll" kv="0.6"/>
    <position name="gripper" joint="gripper" kp="4" kv="0.1" forcerange="-0.6 0.6"/>
  </actuator>
</mujoco>
