<?xml version="1.0"?>
<adios-config host-language="Fortran">
  <adios-group name="plane">
    <var name="width" type="integer"/>
    <var name="ranks" type="integer"/>
    <var name="rank" type="integer"/>
    <global-bounds dimensions="width,ranks" offsets="0,rank">
      <var name="xy" type="real" dimensions="width,1"/>
    </global-bounds>
  </adios-group>
  <transport group="plane" method="DART">pool=/p</transport>
</adios-config>
