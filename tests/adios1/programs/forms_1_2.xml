<?xml version="1.0"?>
<adios-config host-language="C">
  <adios-group name="heat" coordination-communicator="comm" stats="On">
    <var name="NX" type="integer"/>
    <var name="size" type="integer"/>
    <var name="rank" type="integer"/>
    <global-bounds dimensions="size,NX" offsets="rank,0">
      <var name="temperature" gwrite="t" type="double" dimensions="1,NX"/>
    </global-bounds>
    <attribute name="purpose" value="One row for each rank" type="string"/>
  </adios-group>
  <method group="heat" method="MPI"/>
  <analysis group="heat" var="temperature" min="0" max="300" count="3"/>
  <buffer size-MB="2" allocate-time="now"/>
</adios-config>
