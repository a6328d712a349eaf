<?xml version="1.0" encoding="UTF-8"?>
<tileset version="1.10" name="tiles" tilewidth="16" tileheight="16" spacing="2" margin="1" tilecount="16" columns="8">
 <image source="tiles.png" width="144" height="36"/>
 <tile id="2">
  <objectgroup draworder="index">
   <object id="1" x="0" y="16"><polygon points="0,0 16,-16 16,0"/></object>
  </objectgroup>
 </tile>
 <tile id="4">
  <properties><property name="one_way" type="bool" value="true"/></properties>
  <objectgroup draworder="index">
   <object id="1" x="0" y="0" width="16" height="4"/>
  </objectgroup>
 </tile>
 <tile id="6">
  <properties><property name="becomes" type="int" value="8"/></properties>
 </tile>
 <tile id="8">
  <properties><property name="hurts" type="bool" value="true"/></properties>
 </tile>
 <tile id="9">
  <animation>
   <frame tileid="9" duration="180"/>
   <frame tileid="10" duration="180"/>
   <frame tileid="11" duration="180"/>
   <frame tileid="12" duration="180"/>
  </animation>
 </tile>
 <tile id="13">
  <properties><property name="hurts" type="bool" value="true"/></properties>
 </tile>
</tileset>
